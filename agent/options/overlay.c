#include "options/overlay.h"

#include "base/array.h"
#include "options/conflicts.h"
#include "options/options.h"

/* These say which agent it is, and no setting of it. */
static const char *const IDENTITY[] = {"node-id", "pool"};

/* The flag, if `word` is "--flag=". */
static const Flag *flag_to_unset(const char *word)
{
    size_t length = strcspn(word, "=");
    CLEANUP(free) char *name = xstrndup(word, length);
    return streq(word + length, "=") ? flag_find(after_prefix(name, "--")) : NULL;
}

int overlay_read(const StrList *words, Given **ret, Error *err)
{
    CLEAR(strlist_clear) StrList with_values = {0};
    FOR_EACH (word, words->items, words->count)
        if (!flag_to_unset(*word))
            strlist_add(&with_values, *word);
    CLEANUP(given_free) Given *overlay = NULL;
    int r = given_read((int)with_values.count, with_values.items, NULL, &overlay, err);
    if (r != 0)
        return r < 0 ? r : error_set(err, -EINVAL, "--help and --version go with no other flag");
    FOR_EACH (word, words->items, words->count)
        if (flag_to_unset(*word))
            overlay[flag_to_unset(*word) - FLAGS].source = SOURCE_ARGUMENT;
    FOR_EACH (name, IDENTITY, ARRAY_SIZE(IDENTITY))
        if (given_named(overlay, *name)->source != SOURCE_DEFAULT)
            return error_set(err, -EINVAL,
                             "--%s cannot be tried; to plan for some nodes, name them or use -l", *name);
    if (settings_check_values(overlay, err) < 0)
        return err->code;
    *ret = TAKE(overlay);
    return 0;
}

static bool is_explicit(const GivenFlag *each)
{
    return each->source == SOURCE_ARGUMENT || each->source == SOURCE_VARIABLE;
}

static GivenFlag copy_of(const GivenFlag *each)
{
    return (GivenFlag){strlist_copy(&each->values), each->source, each->hidden};
}

/* The flag of the overlay that the running values of `flag` give way to, or NULL. */
static const Flag *find_displacer(const Given *overlay, const Flag *flag)
{
    FOR_EACH (other, FLAGS, FLAG_COUNT)
        if (flags_exclude_each_other(flag, other) && given_is_set(overlay, other->name))
            return other;
    return NULL;
}

static int merge(const Given *overlay, const Given *running, Given *merged, Error *err)
{
    for (size_t i = 0; i < FLAG_COUNT; i++)
        if (overlay[i].values.count > 0)
            merged[i] = copy_of(&overlay[i]);
        else if (!is_explicit(&overlay[i]) && is_explicit(&running[i]) && !find_displacer(overlay, &FLAGS[i]))
            merged[i] = copy_of(&running[i]);
    if (given_imply(merged, err) < 0)
        return err->code;
    /* The agent's own defaults, since the plugin may be of another version. */
    for (size_t i = 0; i < FLAG_COUNT; i++)
        if (merged[i].source == SOURCE_DEFAULT && running[i].source == SOURCE_DEFAULT)
            merged[i] = copy_of(&running[i]);
    return 0;
}

static bool are_equal(const GivenFlag *one, const GivenFlag *other)
{
    bool equal = one->hidden == other->hidden && one->values.count == other->values.count;
    for (size_t i = 0; equal && i < one->values.count; i++)
        equal = streq(one->values.items[i], other->values.items[i]);
    return equal;
}

static StrList shown_values(const Flag *flag, const GivenFlag *each)
{
    StrList shown = {0};
    FOR_EACH (value, each->values.items, each->values.count) {
        CLEANUP(free) char *text = given_shown(flag, each, *value);
        strlist_add(&shown, text);
    }
    return shown;
}

static FlagChanges find_changes(const Given *overlay, const Given *running, const Given *tried)
{
    FlagChanges changes = {0};
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (are_equal(&running[i], &tried[i]))
            continue;
        const Flag *flag = &FLAGS[i];
        const Flag *displacer = is_explicit(&overlay[i]) ? NULL : find_displacer(overlay, flag);
        ARRAY_APPEND(changes.items, changes.count,
                     (FlagChange){flag, shown_values(flag, &running[i]), shown_values(flag, &tried[i]),
                                  displacer, .implied = !displacer && !is_explicit(&overlay[i]),
                                  .was_variable = running[i].source == SOURCE_VARIABLE});
    }
    return changes;
}

int overlay_apply(const Given *overlay, const Settings *running, Settings **ret, FlagChanges *ret_changes,
                  Error *err)
{
    CLEANUP(given_free) Given *merged = xcalloc(FLAG_COUNT, sizeof(*merged));
    if (merge(overlay, running->given, merged, err) < 0 || settings_from_given(TAKE(merged), ret, err) < 0)
        return err->code;

    *ret_changes = find_changes(overlay, running->given, (*ret)->given);
    bool asks_the_same = true;
    FOR_EACH (change, ret_changes->items, ret_changes->count)
        asks_the_same &= !flag_is_for_prometheus(change->flag);
    /* The agent has made its digest from values that may be hidden here. */
    if (asks_the_same)
        (*ret)->prometheus_digest = running->prometheus_digest;
    return 0;
}

void flag_changes_clear(FlagChanges *changes)
{
    FOR_EACH (change, changes->items, changes->count) {
        strlist_clear(&change->before);
        strlist_clear(&change->after);
    }
    free(changes->items);
    *changes = (FlagChanges){0};
}
