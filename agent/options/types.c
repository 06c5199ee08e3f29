#include "options/types.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

#include "alertmanager/matchers.h"
#include "base/words.h"
#include "http/syntax.h"
#include "kube/names.h"
#include "kube/selector.h"
#include "notify/targets.h"
#include "notify/template.h"
#include "options/needs_restarting.h"

#define OWN_KEY_PREFIX "rota.reboot/"
#define WRAPPING " \t\r\n\"'"
#define CLUSTER_NAME_SIZE_MAX 128

/* The signature of FlagType.parse. */
#define PARSER(name)                                                                  \
    static int name([[maybe_unused]] const Flag *flag, const char *text, void *field, \
                    [[maybe_unused]] Error *err)

char *unquoted(const char *text)
{
    text += strspn(text, WRAPPING);
    size_t length = strlen(text);
    while (length > 0 && strchr(WRAPPING, text[length - 1]))
        length--;
    return xstrndup(text, length);
}

int switch_value(const char *text)
{
    static const char *const WORDS[] = {"0",     "1",    "f",     "t",    "F",     "T",
                                        "false", "true", "False", "True", "FALSE", "TRUE"};
    int index = text_index(WORDS, ARRAY_SIZE(WORDS), text);
    return index < 0 ? -1 : index % 2;
}

PARSER(parse_switch)
{
    if (switch_value(text) < 0)
        return error_set(err, -EINVAL, "\"%s\" is neither true nor false", text);
    *(bool *)field = switch_value(text);
    return 0;
}

/* As Go reads a flag's integer: 0x10, 0o20, 020 and 0b10000 are 16. */
static bool read_integer(const char *text, int64_t *ret)
{
    const char *digits = text + (*text == '-' || *text == '+');
    int base = 10;
    if (digits[0] == '0' && digits[1]) {
        int letter = tolower((unsigned char)digits[1]);
        base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
        digits += strchr("xob", letter) ? 2 : 1;
    }
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return false;
    char *end;
    *ret = strtoll(digits, &end, base) * (*text == '-' ? -1 : 1);
    return !*end;
}

PARSER(parse_number)
{
    int64_t value;
    if (!read_integer(text, &value))
        return error_set(err, -EINVAL, "\"%s\" is not a whole number", text);
    if (value < flag->least || value > flag->most)
        return error_set(err, -ERANGE, "%s is not between %" PRId64 " and %" PRId64, text, flag->least,
                         flag->most);
    *(int *)field = (int)value;
    return 0;
}

PARSER(parse_duration)
{
    if (duration_parse(text, field, err) < 0)
        return err->code;
    if (*(Usec *)field < flag->least)
        return error_set(err, -ERANGE, "%s is less than %s", text, duration_text(flag->least).text);
    return 0;
}

PARSER(parse_duration_or_off)
{
    return duration_parse(text, field, err) >= 0 && *(Usec *)field == 0
               ? 0
               : parse_duration(flag, text, field, err);
}

PARSER(parse_choice)
{
    char all[128] = "";
    for (int i = 0; flag->choices[i]; i++) {
        if (strcasecmp(text, flag->choices[i]) == 0) {
            memcpy(field, &i, sizeof(i));
            return 0;
        }
        TEXT_LIST_ADD(all, flag->choices[i]);
    }
    return error_set(err, -EINVAL, "\"%s\" is not one of %s", text, all);
}

PARSER(parse_preset)
{
    /* In the order of the flag's choices. */
    static const SentinelPreset PRESETS[] = {PRESET_DEBIAN, PRESET_DEBIAN,  PRESET_RHEL,
                                             PRESET_SUSE,   PRESET_FLATCAR, PRESET_KERNEL};
    CLEANUP(free) char *list = xstrdup(text);
    for (char *rest = list, *name; (name = strsep(&rest, ","));) {
        int index;
        if (parse_choice(flag, text_trim(name), &index, err) < 0)
            return err->code;
        *(unsigned *)field |= PRESETS[index];
    }
    return 0;
}

PARSER(parse_share)
{
    char *end;
    long amount = strtol(text, &end, 10);
    bool percent = streq(end, "%");
    if (!isdigit((unsigned char)*text) || (*end && !percent) || amount > (percent ? 100 : INT_MAX))
        return error_set(err, -EINVAL, "\"%s\" is neither a number of nodes nor a percentage", text);
    /* Elsewhere in Kubernetes 0 allows nothing, and here it would allow everything. */
    if (amount == 0)
        return error_set(err, -ERANGE, "with %s no node could ever reboot; leave the flag out for no limit",
                         text);
    *(Share *)field = (Share){(int)amount, percent};
    return 0;
}

PARSER(parse_concurrency)
{
    Share *share = field;
    *share = (Share){0};
    if (!strchr(text, '%'))
        return parse_number(flag, text, &share->amount, err);
    if (parse_share(flag, text, share, err) < 0)
        return error_set(err, -EINVAL, "\"%s\" is not a whole percentage between 1%% and 100%%", text);
    return 0;
}

PARSER(parse_text)
{
    if (flag->repetition == ONCE)
        str_replace(field, text);
    else
        strlist_add(field, text);
    return 0;
}

PARSER(parse_unquoted)
{
    CLEANUP(free) char *bare = unquoted(text);
    return parse_text(flag, bare, field, err);
}

PARSER(parse_query_or_off)
{
    /* YAML turns a bare off into false, which as a query would never have a result. */
    CLEANUP(free) char *bare = unquoted(text);
    bool off = strcasecmp(bare, "off") == 0 || strcasecmp(bare, "false") == 0;
    return off ? 0 : parse_text(flag, text, field, err);
}

PARSER(parse_health_check)
{
    CLEANUP(free) char *bare = strchr(WRAPPING, *text) ? unquoted(text) : xstrdup(text);
    return health_checks_add(field, bare, err);
}

PARSER(parse_command)
{
    StrList *words = field;
    if (words_split(text, words, err) < 0)
        return err->code;
    if (words->count == 0 || is_empty(words->items[0]))
        return error_set(err, -EINVAL, "the command names no program");
    bool becomes_preset = streq(flag->name, "reboot-sentinel-command") && is_needs_restarting_command(words);
    if (becomes_preset || words_refuse_shell_syntax(text, err) >= 0)
        return 0;
    /* A hook's arguments may be secret. */
    CLEANUP(free) char *script = xstrdup(flag->type->hide ? "COMMAND" : text);
    CLEANUP(free) char *quoted = words_quote(text_trim(script));
    return error_set(err, -EINVAL, "%s: quote that, or write sh -c %s", err->text,
                     strchr(script, '\n') ? "'COMMAND'" : quoted);
}

PARSER(parse_hook)
{
    Hook *hook = field;
    CLEANUP(free) char *bare = unquoted(text);
    /* A mistyped scheme must not turn a secret URL into a program's name. */
    if (!memmem(bare, strcspn(bare, " \t\r\n"), "://", strlen("://")))
        return parse_command(flag, text, &hook->command, err);
    if (http_check_url(bare, err) < 0)
        return err->code;
    hook->url = TAKE(bare);
    return 0;
}

static int refuse_own_key(const char *key, Error *err)
{
    if (after_prefix(key, OWN_KEY_PREFIX))
        return error_set(err, -EINVAL, "\"%s\" starts with " OWN_KEY_PREFIX ", which rota keeps for itself",
                         key);
    return 0;
}

PARSER(parse_label)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return error_set(err, -EINVAL, "\"%s\" is not key=value", text);
    CLEANUP(free) char *key = xstrndup(text, (size_t)(equals - text));
    if (check_label_key(key, err) < 0 || refuse_own_key(key, err) < 0 ||
        check_label_value(equals + 1, err) < 0)
        return err->code;
    strmap_set(field, key, equals + 1);
    return 0;
}

PARSER(parse_alert_filter)
{
    return alert_filter_new(text, field, err);
}

PARSER(parse_notify_url)
{
    CLEANUP(free) char *bare = unquoted(text);
    return notify_targets_add(field, bare, err);
}

PARSER(parse_weekdays)
{
    Weekdays days;
    if (weekdays_parse(text, &days, err) < 0)
        return err->code;
    *(Weekdays *)field |= days;
    return 0;
}

PARSER(parse_time_of_day)
{
    CLEANUP(free) char *bare = unquoted(text);
    return time_of_day_parse(bare, field, err);
}

PARSER(parse_time_zone)
{
    CLEANUP(free) char *bare = unquoted(text);
    return calendar_new(bare, field, err);
}

PARSER(parse_window)
{
    CLEANUP(free) char *bare = unquoted(text);
    return calendar_add_window(*(Calendar **)field, bare, err);
}

PARSER(parse_freeze)
{
    return calendar_add_freeze(*(Calendar **)field, text, err);
}

static int check_pool_name(const char *text, Error *err)
{
    return check_dns_label(text, "a pool's name", err);
}

static int check_cluster_name(const char *text, Error *err)
{
    char line[CLUSTER_NAME_SIZE_MAX + 1];
    TEXT_COPY(line, text);
    if (!streq(line, text))
        return error_set(err, -EINVAL, "the name must be one line of at most %d bytes",
                         CLUSTER_NAME_SIZE_MAX);
    return 0;
}

static int check_taint_key(const char *text, Error *err)
{
    if (strpbrk(text, "=:"))
        return error_set(err, -EINVAL, "\"%s\" must be the taint's key alone, with no value or effect", text);
    return check_label_key(text, err);
}

static int check_lock_key(const char *text, Error *err)
{
    return refuse_own_key(text, err) < 0 ? err->code : check_annotation_key(text, err);
}

static int check_web_url(const char *text, Error *err)
{
    CLEANUP(free) char *bare = unquoted(text);
    return http_check_url(bare, err);
}

static char *hide_web_url(const char *text)
{
    CLEANUP(free) char *bare = unquoted(text);
    return http_url_origin(bare);
}

/* Any part of it can be a token, the host too. */
static char *hide_notify_url(const char *text)
{
    text += strspn(text, WRAPPING);
    return xasprintf("%.*s://" HIDDEN, (int)strcspn(text, ":"), text);
}

static char *hide_header(const char *text)
{
    return xasprintf("%.*s: " HIDDEN, (int)strcspn(text, ":"), text);
}

static char *hide_hook(const char *text)
{
    char *origin = hide_web_url(text);
    if (origin)
        return origin;
    Error err;
    CLEAR(strlist_clear) StrList words = {0};
    ASSERT(words_split(text, &words, &err) >= 0 && words.count > 0);
    return xasprintf("%s%s", words.items[0], words.count > 1 ? " " HIDDEN : "");
}

const FlagType SWITCH = {NULL, parse_switch, .takes_empty = true};
const FlagType NUMBER = {"N", parse_number, .takes_empty = true};
const FlagType DURATION = {"DURATION", parse_duration, .takes_empty = true};
const FlagType DURATION_OR_OFF = {"DURATION", parse_duration_or_off, .takes_empty = true};
const FlagType CHOICE = {"WORD", parse_choice};
const FlagType PRESET = {"WORD", parse_preset};
const FlagType SHARE = {"N[%]", parse_share};
const FlagType CONCURRENCY = {"N[%]", parse_concurrency, .takes_empty = true};

const FlagType TEXT = {"TEXT", parse_text, .stand_in = "hidden"};
const FlagType FILE_PATH = {"PATH", parse_text};
const FlagType OBJECT_NAME = {"NAME", parse_text, check_object_name, .stand_in = "hidden"};
const FlagType NAMESPACE = {"NAME", parse_text, check_namespace};
const FlagType POOL = {"NAME", parse_text, check_pool_name};
const FlagType LABEL_KEY = {"KEY", parse_text, check_label_key};
const FlagType TAINT_KEY = {"KEY", parse_text, check_taint_key};
const FlagType ANNOTATION_KEY = {"KEY", parse_text, check_lock_key};
const FlagType CLUSTER_NAME = {"NAME", parse_text, check_cluster_name};
const FlagType SELECTOR = {"SELECTOR", parse_text, check_selector};
const FlagType QUERY = {"PROMQL", parse_text};
const FlagType SILENCE = {"MATCHERS", parse_text, matchers_check};
const FlagType TEMPLATE = {"TEMPLATE", parse_text, template_check};
/* The path is for --slack-hook-url, which needs one. */
const FlagType WEB_URL = {"URL", parse_unquoted, check_web_url, hide_web_url,
                          .stand_in = "https://hidden.invalid/services/A/B/C"};
const FlagType HEADER = {"HEADER", parse_text, http_check_header, hide_header, .stand_in = "Hidden: hidden"};

const FlagType QUERY_OR_OFF = {"PROMQL|off", parse_query_or_off};
const FlagType COMMAND = {"COMMAND", parse_command, .stand_in = "false"};
const FlagType HOOK = {"URL|COMMAND", parse_hook, .hide = hide_hook, .stand_in = "false"};
const FlagType HEALTH_CHECK = {"RESOURCE:PATH=VALUE|off", parse_health_check};
const FlagType LABELS = {"KEY=VALUE,..", parse_label};
const FlagType ALERT_FILTER = {"REGEXP", parse_alert_filter, .takes_empty = true};
const FlagType NOTIFY_URL = {"URL", parse_notify_url, .hide = hide_notify_url,
                             .stand_in = "generic://hidden.invalid"};

const FlagType WEEKDAYS = {"DAY,..", parse_weekdays, .takes_empty = true};
const FlagType TIME_OF_DAY = {"TIME", parse_time_of_day, .takes_empty = true};
const FlagType TIME_ZONE = {"ZONE", parse_time_zone};
const FlagType WINDOW = {"WINDOW", parse_window};
const FlagType FREEZE = {"DATES,..", parse_freeze};
