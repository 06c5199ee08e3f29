#include "options/salvage.h"

#include "base/text.h"
#include "options/options.h"
#include "options/types.h"

typedef struct Kept {
    StrList arguments, variables;
    bool in_doubt;
} Kept;

static void kept_clear(Kept *kept)
{
    strlist_clear(&kept->arguments);
    strlist_clear(&kept->variables);
}

static Settings *parse(const Kept *kept)
{
    Error ignored;
    Settings *settings = NULL;
    int r = settings_parse((int)kept->arguments.count, kept->arguments.items, kept->variables.items,
                           &settings, &ignored);
    return r == 0 ? settings : NULL;
}

/* Adds `words` to `list` if the settings still parse with them. Otherwise `flag` is left unset. */
static void keep_if_good(Kept *kept, StrList *list, char **words, int count, const Flag *flag)
{
    static const char *const ESSENTIAL[] = {"node-id",         "ds-name", "ds-namespace",
                                            "lock-annotation", "pool",    "dry-run"};
    for (int i = 0; i < count; i++)
        strlist_add(list, words[i]);
    CLEANUP(settings_free) Settings *settings = parse(kept);
    if (settings)
        return;
    list->count -= (size_t)count;
    FOR_EACH (word, list->items + list->count, (size_t)count)
        free(TAKE(*word));

    kept->in_doubt |= flag && text_index(ESSENTIAL, ARRAY_SIZE(ESSENTIAL), flag->name) >= 0;
    /* A hook that cannot be read must not count as passed. */
    if (flag && flag->type == &HOOK) {
        CLEANUP(free) char *failing = xasprintf("--%s=false", flag->name);
        strlist_add(&kept->arguments, failing);
    }
}

/* The flag that `word` names. A misspelt hook counts as that hook. */
static const Flag *flag_of_argument(const char *word)
{
    CLEANUP(free) char *name = xstrndup(word, strcspn(word, "= "));
    const Flag *nearest = flag_nearest(name + strspn(name, "-"));
    return nearest && nearest->type == &HOOK ? nearest : flag_find(name + strspn(name, "-"));
}

Settings *settings_salvage(int argc, char **argv, char **environment)
{
    CLEAR(kept_clear) Kept kept = {0};
    for (int at = 0, count; at < argc; at += count) {
        for (count = 1; at + count < argc && argv[at + count][0] != '-';)
            count++;
        keep_if_good(&kept, &kept.arguments, argv + at, count, flag_of_argument(argv[at]));
    }
    FOR_EACH (flag, FLAGS, FLAG_COUNT)
        for (char **variable = environment; *variable; variable++)
            if (after_prefix(after_prefix(*variable, flag_variable(flag).text), "="))
                keep_if_good(&kept, &kept.variables, variable, 1, flag);
    for (char **variable = environment; *variable; variable++)
        if (flag_of_misspelt_hook_variable(*variable))
            keep_if_good(&kept, &kept.variables, variable, 1, flag_of_misspelt_hook_variable(*variable));

    CLEANUP(settings_free) Settings *settings = parse(&kept);
    return settings && !kept.in_doubt && !is_empty(settings->node_id) ? TAKE(settings) : NULL;
}
