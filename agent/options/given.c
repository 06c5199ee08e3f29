#include "options/given.h"

#include <ctype.h>

#include "options/types.h"

#define NAME_LENGTH_MAX 64
#define TYPOS_MAX 3

void given_free(Given *given)
{
    for (size_t i = 0; given && i < FLAG_COUNT; i++)
        strlist_clear(&given[i].values);
    free(given);
}

const GivenFlag *given_named(const Given *given, const char *name)
{
    const Flag *flag = flag_find(name);
    ASSERT(flag);
    return &given[flag - FLAGS];
}

const char *given_value(const Given *given, const char *name)
{
    const StrList *values = &given_named(given, name)->values;
    return values->count > 0 ? values->items[values->count - 1] : NULL;
}

bool given_is_set(const Given *given, const char *name)
{
    const GivenFlag *each = given_named(given, name);
    const Flag *flag = flag_find(name);
    const char *value = given_value(given, name);
    if (flag->type == &SWITCH)
        return switch_value(value) == 1;
    bool is_fallback = flag->choices && value && flag->fallback ? strcasecmp(value, flag->fallback) == 0
                                                                : streq(value, flag->fallback);
    return each->source != SOURCE_DEFAULT && value && !is_fallback;
}

char *given_shown(const Flag *flag, const GivenFlag *each, const char *value)
{
    if (each->hidden)
        return xstrdup(HIDDEN);
    return flag->type->hide && *value ? flag->type->hide(value) : xstrdup(value);
}

int given_blame(const Given *given, const Flag *flag, Error *err)
{
    const char *example = flag->type == &SWITCH ? "true" : flag->example ? flag->example : flag->fallback;
    const char *quote = strpbrk(example, " #(") ? "'" : "";
    char origin[sizeof(VariableName) + 16] = "";
    if (given[flag - FLAGS].source == SOURCE_VARIABLE)
        TEXT_FORMAT(origin, " (from %s)", flag_variable(flag).text);
    /* A long value must not push the example out. */
    return error_set(err, err->code, "--%s%s: %.512s; for example --%s=%s%s%s", flag->name, origin, err->text,
                     flag->name, quote, example, quote);
}

static int add_one(GivenFlag *each, const char *text, Error *err)
{
    if (each->values.count == FLAG_VALUES_MAX)
        return error_set(err, -E2BIG, "there are more than %d values", FLAG_VALUES_MAX);
    strlist_add(&each->values, text);
    return 0;
}

/* No item of a list can hold a comma or a quote, so Go's CSV quoting comes down to dropping the quotes. */
static int add_items(GivenFlag *each, const char *text, bool by_commas, Error *err)
{
    CLEANUP(free) char *copy = xstrdup(text);
    for (char *rest = copy, *item; (item = strsep(&rest, by_commas ? ",\n" : "\n"));) {
        CLEANUP(free) char *bare = by_commas ? unquoted(item) : xstrdup(text_trim(item));
        if (!is_empty(bare) && add_one(each, bare, err) < 0)
            return err->code;
    }
    return 0;
}

static int add_value(GivenFlag *each, const Flag *flag, const char *text, Source source, Error *err)
{
    if (flag->repetition == ONCE || (flag->repetition == OVERRIDDEN && source == SOURCE_VARIABLE))
        strlist_clear(&each->values);
    each->source = source;
    if (strlen(text) > FLAG_VALUE_SIZE_MAX)
        return error_set(err, -E2BIG, "the value is longer than %d bytes", FLAG_VALUE_SIZE_MAX);
    if (flag->repetition == BY_COMMAS)
        return add_items(each, text, true, err);
    if (source == SOURCE_VARIABLE && flag->repetition != ONCE && flag->repetition != WHOLE)
        return add_items(each, text, false, err);
    /* Under kured an empty selector matches every pod. Ignoring it would allow reboots that kured blocks. */
    if (is_empty(text) && flag->type == &SELECTOR && flag->repetition != ONCE)
        return error_set(err, -EINVAL, "an empty selector would block for ever");
    return is_empty(text) && !flag->type->takes_empty ? 0 : add_one(each, text, err);
}

static int add(Given *given, const Flag *flag, const char *text, Source source, Error *err)
{
    return add_value(&given[flag - FLAGS], flag, text, source, err) < 0 ? given_blame(given, flag, err) : 0;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[NAME_LENGTH_MAX + 1], length = strnlen(b, NAME_LENGTH_MAX);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t best = diagonal + (tolower((unsigned char)*a) != b[j - 1]);
            diagonal = row[j];
            best = row[j] + 1 < best ? row[j] + 1 : best;
            row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
        }
    }
    return row[length];
}

const Flag *flag_nearest(const char *name)
{
    const Flag *nearest = NULL;
    size_t typos = TYPOS_MAX + 1;
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        size_t distance = edit_distance(name, flag->name);
        if (distance < typos) {
            typos = distance;
            nearest = flag;
        }
    }
    return nearest;
}

/* The value may be a secret, so only the name is quoted. */
static int refuse_unknown(const char *word, Error *err)
{
    size_t dashes = strspn(word, "-"), length = strcspn(word + dashes, "= :");
    CLEANUP(free) char *name = xstrndup(word + dashes, length < NAME_LENGTH_MAX ? length : NAME_LENGTH_MAX);
    const Flag *nearest = flag_nearest(name);
    if (dashes == 2 && nearest && streq(name, nearest->name))
        return error_set(err, -EINVAL, "--%s and its value are one argument: join them with '='", name);
    if (nearest)
        return error_set(err, -EINVAL, "unknown flag %.*s%s; did you mean --%s?", (int)dashes, word, name,
                         nearest->name);
    return error_set(err, -EINVAL, "unknown flag %.*s%s; --help lists the flags", (int)dashes, word, name);
}

/* kured ignores such a word, and so misreads the flag before it. */
static int refuse_stray(const Flag *previous, const char *word, Error *err)
{
    if (!previous)
        return error_set(err, -EINVAL, "\"%.*s\" is not a flag; --help lists the flags",
                         (int)strcspn(word, ":="), word);
    if (previous->type == &SWITCH)
        return error_set(
            err, -EINVAL,
            "--%s takes no separate value, and kured reads \"--%s false\" as true: write --%s=true "
            "or --%s=false",
            previous->name, previous->name, previous->name, previous->name);
    return error_set(err, -EINVAL, "--%s is followed by a stray word: quote a value that has spaces",
                     previous->name);
}

bool given_word_takes_next(const char *word, const char *next)
{
    const Flag *flag = flag_find(after_prefix(word, "--"));
    return flag && next && (flag->type != &SWITCH || switch_value(next) >= 0);
}

static int read_arguments(Given *given, int argc, char **argv, Error *err)
{
    const Flag *flag = NULL;
    for (int i = 0; i < argc; i++) {
        const char *word = argv[i];
        if (streq(word, "--help") || streq(word, "-h"))
            return OPTIONS_HELP;
        if (streq(word, "--version"))
            return OPTIONS_VERSION;
        if (is_empty(word) || (streq(word, "--") && i == argc - 1))
            continue;
        if (streq(word, "--"))
            return error_set(err, -EINVAL, "nothing may follow \"--\"");
        if (*word != '-')
            return refuse_stray(flag, word, err);

        const char *equals = word + strcspn(word, "=");
        CLEANUP(free) char *name = xstrndup(word, (size_t)(equals - word));
        flag = flag_find(after_prefix(name, "--"));
        if (!flag)
            return refuse_unknown(word, err);

        const char *next = i + 1 < argc ? argv[i + 1] : NULL;
        bool takes_next = !*equals && (flag->type != &SWITCH || switch_value(next) == 1);
        if (takes_next && !next) {
            error_fill(err, -EINVAL, "the value is missing");
            return given_blame(given, flag, err);
        }
        i += takes_next;
        if (add(given, flag, *equals ? equals + 1 : takes_next ? next : "true", SOURCE_ARGUMENT, err) < 0)
            return err->code;
    }
    return 0;
}

static const char *find_variable(char **environment, const Flag *flag)
{
    VariableName name = flag_variable(flag);
    for (; environment && *environment; environment++) {
        const char *value = after_prefix(after_prefix(*environment, name.text), "=");
        /* The kubelet sets KURED_METRICS_PORT=tcp://... if there is a Service named kured-metrics. */
        if (value && !(flag->type == &NUMBER && after_prefix(value, "tcp://")))
            return value;
    }
    return NULL;
}

/* In a variable, unlike a flag, "010" is ten. */
static char *decimal(const char *text)
{
    int sign = *text == '-' || *text == '+';
    const char *digits = text + sign;
    while (digits[0] == '0' && isdigit((unsigned char)digits[1]))
        digits++;
    return xasprintf("%.*s%s", sign, text, digits);
}

const Flag *flag_of_misspelt_hook_variable(const char *pair)
{
    const char *rest = after_prefix(pair, "KURED_");
    if (!rest)
        return NULL;
    CLEANUP(free) char *name = xstrndup(rest, strnlen(rest, NAME_LENGTH_MAX));
    name[strcspn(name, "=")] = '\0';
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    const Flag *flag = flag_nearest(name);
    bool is_hook = flag && flag->type == &HOOK;
    return is_hook && !after_prefix(after_prefix(pair, flag_variable(flag).text), "=") ? flag : NULL;
}

static int read_variables(Given *given, char **environment, Error *err)
{
    for (char **pair = environment; pair && *pair; pair++) {
        const Flag *meant = flag_of_misspelt_hook_variable(*pair);
        if (meant)
            return error_set(err, -EINVAL, "unknown variable %.*s; did you mean %s?",
                             (int)strcspn(*pair, "="), *pair, flag_variable(meant).text);
    }
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        const char *value = find_variable(environment, flag);
        CLEANUP(free)
        char *text =
            value && (flag->type == &NUMBER || flag->type == &CONCURRENCY) ? decimal(value) : xstrdup(value);
        if (text && add(given, flag, text, SOURCE_VARIABLE, err) < 0)
            return err->code;
    }
    return 0;
}

int given_imply(Given *given, Error *err)
{
    if (given_value(given, "reboot-command") && !given_value(given, "reboot-method") &&
        add(given, flag_find("reboot-method"), "command", SOURCE_IMPLIED, err) < 0)
        return err->code;
    /* With no reboot, a Node whose kubelet has been broken looks Ready for most of a minute. */
    if ((given_is_set(given, "update-preset") || given_is_set(given, "update-command")) &&
        !given_value(given, "canary-soak") &&
        add(given, flag_find("canary-soak"), "2m", SOURCE_IMPLIED, err) < 0)
        return err->code;
    return 0;
}

int given_fill_defaults(Given *given, Error *err)
{
    if (given_imply(given, err) < 0)
        return err->code;
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        GivenFlag *each = &given[flag - FLAGS];
        if (each->values.count > 0)
            continue;
        if (each->source != SOURCE_DEFAULT && flag->type->takes_empty) {
            error_fill(err, -EINVAL, "the list is empty");
            return given_blame(given, flag, err);
        }
        if (flag->fallback && add(given, flag, flag->fallback, SOURCE_DEFAULT, err) < 0)
            return err->code;
    }
    return 0;
}

int given_read(int argc, char **argv, char **environment, Given **ret, Error *err)
{
    CLEANUP(given_free) Given *given = xcalloc(FLAG_COUNT, sizeof(*given));
    int r = read_arguments(given, argc, argv, err);
    if (r != 0)
        return r;
    if (read_variables(given, environment, err) < 0)
        return err->code;
    *ret = TAKE(given);
    return 0;
}
