#include "cli/terminal/arguments.h"

#include <stdio.h>

#include "base/kernel_version.h"
#include "base/text.h"
#include "options/overlay.h"
#include "records/keys.h"
#include "records/steering.h"

#define REASON_SIZE_MAX 200
#define TAKES_OUTPUT (TAKES_JSON | TAKES_WIDE | TAKES_CSV | TAKES_NAME)

typedef struct Option Option;
struct Option {
    const char *name, *letter;
    const char *placeholder; /* NULL for a switch. */
    unsigned needs;          /* A verb with any of these has it. 0 is every verb. */
    int (*parse)(const Option *option, const char *text, Arguments *arguments, Error *err);
    size_t offset;
    const char *help; /* NULL for those of kubectl. */
};

#define PARSER(name)                                                                          \
    static int name([[maybe_unused]] const Option *option, [[maybe_unused]] const char *text, \
                    Arguments *arguments, [[maybe_unused]] Error *err)
#define FIELD(Type) ((Type *)((char *)arguments + option->offset))
#define AT(field) offsetof(Arguments, field)

static const char *const FORMATS[] = {
    [OUTPUT_JSON] = "json", [OUTPUT_WIDE] = "wide", [OUTPUT_CSV] = "csv", [OUTPUT_NAME] = "name"};

PARSER(parse_switch)
{
    *FIELD(bool) = true;
    return 0;
}

PARSER(parse_text)
{
    str_replace(FIELD(char *), text);
    return 0;
}

PARSER(parse_duration)
{
    if (duration_parse(text, FIELD(Usec), err) < 0 || *FIELD(Usec) <= 0)
        return error_set(err, -EINVAL, "\"%s\" is no length of time; write it like 5m, 12h or 7d", text);
    return 0;
}

PARSER(parse_kernel)
{
    if (FIELD(Id)->text[0] || strchr(text, ','))
        return error_set(err, -EINVAL, "give one kernel at a time");
    if (!kernel_version_is_valid(text))
        return error_set(err, -EINVAL, "\"%.80s\" is not " KERNEL_VERSION_FORM, text);
    *FIELD(Id) = id_from(text);
    return 0;
}

PARSER(parse_update)
{
    if (FIELD(Id)->text[0] || strchr(text, ','))
        return error_set(err, -EINVAL, "give one kernel or update at a time");
    if (!update_digest_is_valid(text))
        return error_set(err, -EINVAL, "\"%.80s\" is not " UPDATE_DIGEST_FORM, text);
    *FIELD(Id) = id_from(text);
    arguments->version_kind = UPDATES;
    return 0;
}

PARSER(parse_since)
{
    CLEANUP(free) char *midnight = xasprintf("%sT00:00:00Z", text);
    if (time_parse(text, &arguments->since_time, err) >= 0 ||
        time_parse(midnight, &arguments->since_time, err) >= 0 ||
        parse_duration(option, text, arguments, err) >= 0)
        return 0;
    return error_set(err, -EINVAL, "\"%s\" is not like 7d, 2026-01-31 or 2026-01-31T22:00:00Z", text);
}

PARSER(parse_selector)
{
    if (arguments->selector_text)
        return error_set(err, -EINVAL, "give it once, with commas between its parts");
    if (selector_parse(text, &arguments->selector, err) < 0)
        return err->code;
    if (arguments->selector.count == 0)
        return error_set(err, -EINVAL, "the selector is empty, and would match every node");
    return parse_text(option, text, arguments, err);
}

PARSER(parse_output)
{
    int output = text_index(FORMATS, ARRAY_SIZE(FORMATS), text);
    arguments->output = output < 0 ? (Output)ARRAY_SIZE(FORMATS) : (Output)output;
    return 0;
}

PARSER(pass_to_kubectl)
{
    CLEANUP(free) char *whole = xasprintf("%s=%s", option->name, *text ? text : "true");
    strlist_add(&arguments->kubectl_flags, whole);
    return 0;
}

/* kubectl's proxy ignores it, so rota keeps the time. As for kubectl, a bare number is seconds. */
PARSER(parse_request_timeout)
{
    CLEANUP(free) char *seconds = xasprintf("%s%s", text, text[strspn(text, "0123456789")] ? "" : "s");
    if (duration_parse(seconds, FIELD(Usec), err) < 0 || *FIELD(Usec) < 0)
        return error_set(err, -EINVAL, "\"%s\" is no length of time; write it like 30s or 2m", text);
    return 0;
}

#define FOR_KUBECTL(name, letter, placeholder)        \
    {                                                 \
        name, letter, placeholder, 0, pass_to_kubectl \
    }

/* clang-format off */
static const Option OPTIONS[] = {
    {"--selector", "-l", "SELECTOR", TAKES_NODES, parse_selector, AT(selector_text), "the nodes whose labels match"},
    {"--kernel", NULL, "VERSION", TAKES_VERSION, parse_kernel, AT(version), "a kernel, in place of nodes"},
    {"--update", NULL, "DIGEST", TAKES_VERSION, parse_update, AT(version), "an update, in place of nodes"},
    {"--kernel-below", NULL, "VERSION", TAKES_KERNEL_BELOW, parse_kernel, AT(kernel_below), "only the nodes that run an older kernel"},
    {"--passed-for", NULL, "DURATION", TAKES_PASSED_FOR, parse_duration, AT(passed_for), "only the kernels that have been good for this long"},
    {"--all", NULL, NULL, TAKES_ALL, parse_switch, AT(all), "assume that every selected node needs a reboot"},
    {"--reason", NULL, "TEXT", TAKES_REASON, parse_text, AT(reason), "why, for the others to see"},
    {"--for", NULL, "DURATION", TAKES_END, parse_duration, AT(duration), "end by itself after this long"},
    {"--now", NULL, NULL, TAKES_URGENCY, parse_switch, AT(now), "go first, and ignore windows and freezes"},
    {"--cancel", NULL, NULL, TAKES_CANCEL, parse_switch, AT(cancel), "take it back"},
    {"--wait", NULL, "DURATION", TAKES_WAIT, parse_duration, AT(wait), "wait for the result, for this long at most"},
    {"--since", NULL, "TIME", TAKES_SINCE, parse_since, AT(since_ago), "only cycles since then: 7d, or 2026-01-31 (UTC)"},
    {"--watch", "-w", NULL, TAKES_WATCH, parse_switch, AT(watch), "show every change"},
    {"--output", "-o", "FORMAT", TAKES_OUTPUT, parse_output, 0, "another format:"},
    {"--ds-name", NULL, "NAME", 0, parse_text, AT(ds_name), "the agent's DaemonSet, if there are several"},
    {"--namespace", "-n", "NAME", 0, parse_text, AT(ds_namespace), "its namespace"},
    {"--ds-namespace", NULL, "NAME", 0, parse_text, AT(ds_namespace), "the same"},
    {"--lock-annotation", NULL, "KEY", 0, parse_text, AT(lock_annotation), "the lock, if it is not the one that the agents name"},
    {"--request-timeout", NULL, "DURATION", 0, parse_request_timeout, AT(request_timeout), "how long one request may take, with its login"},
    FOR_KUBECTL("--as", NULL, "USER"),
    FOR_KUBECTL("--as-group", NULL, "GROUP"),
    FOR_KUBECTL("--as-uid", NULL, "UID"),
    FOR_KUBECTL("--as-user-extra", NULL, "KEY=VALUE"),
    FOR_KUBECTL("--cache-dir", NULL, "PATH"),
    FOR_KUBECTL("--certificate-authority", NULL, "PATH"),
    FOR_KUBECTL("--client-certificate", NULL, "PATH"),
    FOR_KUBECTL("--client-key", NULL, "PATH"),
    FOR_KUBECTL("--cluster", NULL, "NAME"),
    FOR_KUBECTL("--context", NULL, "NAME"),
    FOR_KUBECTL("--disable-compression", NULL, NULL),
    FOR_KUBECTL("--insecure-skip-tls-verify", NULL, NULL),
    FOR_KUBECTL("--kubeconfig", NULL, "PATH"),
    FOR_KUBECTL("--kuberc", NULL, "PATH"),
    FOR_KUBECTL("--log-flush-frequency", NULL, "DURATION"),
    FOR_KUBECTL("--match-server-version", NULL, NULL),
    FOR_KUBECTL("--password", NULL, "TEXT"),
    FOR_KUBECTL("--profile", NULL, "NAME"),
    FOR_KUBECTL("--profile-output", NULL, "PATH"),
    FOR_KUBECTL("--server", "-s", "URL"),
    FOR_KUBECTL("--tls-server-name", NULL, "NAME"),
    FOR_KUBECTL("--token", NULL, "TEXT"),
    FOR_KUBECTL("--user", NULL, "NAME"),
    FOR_KUBECTL("--username", NULL, "NAME"),
    FOR_KUBECTL("--v", "-v", "LEVEL"),
    FOR_KUBECTL("--vmodule", NULL, "LIST"),
    FOR_KUBECTL("--warnings-as-errors", NULL, NULL),
};
/* clang-format on */

static bool is_accepted(const Option *option, unsigned accepts)
{
    return !option->needs || (option->needs & accepts);
}

/* `*ret_rest` is what follows the name in --flag=value or -fvalue. */
static const Option *find_option(const char *word, unsigned accepts, const char **ret_rest)
{
    FOR_EACH (option, OPTIONS, ARRAY_SIZE(OPTIONS)) {
        const char *rest = after_prefix(word, option->name);
        if (rest && *rest && *rest != '=')
            continue;
        *ret_rest = rest || !option->letter ? rest : after_prefix(word, option->letter);
        if (*ret_rest && is_accepted(option, accepts))
            return option;
    }
    return NULL;
}

bool arguments_have_flag(unsigned accepts, const char *word)
{
    const char *rest;
    return find_option(word, accepts, &rest);
}

bool arguments_flag_takes_next(const char *word)
{
    const char *rest;
    const Option *option = find_option(word, ~0U, &rest);
    return option && option->placeholder && !*rest;
}

void arguments_move_verb_first(int argc, char **argv)
{
    int at = 0;
    while (at < argc && argv[at][0] == '-' && arguments_have_flag(~0U, argv[at]))
        at += 1 + arguments_flag_takes_next(argv[at]);
    if (at >= argc || argv[at][0] == '-')
        return;
    char *verb = argv[at];
    memmove(argv + 1, argv, (size_t)at * sizeof(*argv));
    argv[0] = verb;
}

/* A misspelt one counts too, so that the error suggests it. But a short name is near to several. */
static bool is_meant_for_agent(const char *word)
{
    word += strspn(word, "-");
    CLEANUP(free) char *name = xstrndup(word, strcspn(word, "= "));
    return strlen(name) > strlen("reason") ? flag_nearest(name) : flag_find(name);
}

static int read_flag(Arguments *arguments, int argc, char **argv, int *at, unsigned accepts, Error *err)
{
    const char *word = argv[*at], *rest;
    const Option *option = find_option(word, accepts, &rest);
    if (!option && (accepts & TAKES_AGENT_FLAGS) && is_meant_for_agent(word)) {
        strlist_add(&arguments->agent_words, word);
        if (given_word_takes_next(word, *at + 1 < argc ? argv[*at + 1] : NULL))
            strlist_add(&arguments->agent_words, argv[++*at]);
        return 0;
    }
    if (!option)
        return error_set(err, -EINVAL, "this subcommand has no flag %.*s; --help lists its flags",
                         (int)strcspn(word, "="), word);
    if (!option->placeholder && *rest && option->parse != pass_to_kubectl)
        return error_set(err, -EINVAL, "%s takes no value", option->name);

    /* In "--reason --now" the reason was forgotten. */
    bool takes_next = option->placeholder && !*rest && *at + 1 < argc && !after_prefix(argv[*at + 1], "--");
    const char *value = takes_next ? argv[++*at] : rest + (*rest == '=');
    if (option->placeholder && !*value)
        return error_set(err, -EINVAL, "%s needs a value, as in %s=%s", option->name, option->name,
                         option->placeholder);
    return option->parse(option, value, arguments, err) < 0 ? error_wrap(err, "%s", option->name) : 0;
}

static int read_word(Arguments *arguments, const char *word, unsigned accepts, Buffer *words, Error *err)
{
    /* As `kubectl get -o name` prints them. */
    const char *node = after_prefix(word, "node/") ? after_prefix(word, "node/") : word;
    if (accepts & TAKES_WORDS)
        buffer_printf(words, "%s%s", words->length > 0 ? " " : "", word);
    else if (!(accepts & TAKES_NODES))
        return error_set(err, -EINVAL, "this subcommand does not take \"%s\"; see its --help", word);
    else if (is_empty(node))
        return error_set(err, -EINVAL, "a node's name is empty");
    else if (!strlist_has(&arguments->nodes, node))
        strlist_add(&arguments->nodes, node);
    return 0;
}

static int check_reason(const char *reason, unsigned accepts, Error *err)
{
    Steering read = steering_parse(reason, 0);
    CLEAR(strmap_clear) StrMap request = {0};
    strmap_set(&request, KEY_REQUESTED, reason);
    if (read.until != NEVER || read.end_is_unreadable)
        return error_set(err, -EINVAL, "the reason's \"until=\" would read as its end; %s",
                         accepts & TAKES_END ? "use --for" : "give another");
    if (!read.set || ((accepts & REQUESTS) && !steering_read(&request, &request, KEY_REQUESTED, 0).set))
        return error_set(err, -EINVAL, "the reason \"%s\" would read as not %s; give another", reason,
                         accepts & TAKES_WORDS ? "paused" : "set");
    /* Every watcher of Nodes pays for it, and the history keeps no more. */
    if ((accepts & TAKES_NODES) && strlen(reason) > REASON_SIZE_MAX)
        return error_set(err, -E2BIG, "the reason is longer than %d bytes", REASON_SIZE_MAX);
    return 0;
}

static int check_together(const Arguments *arguments, unsigned accepts, Error *err)
{
    CLEAR(strlist_clear) StrList formats = arguments_formats(accepts);
    char names[64] = "";
    FOR_EACH (format, formats.items, formats.count)
        TEXT_LIST_ADD(names, *format);
    if (arguments->output &&
        (arguments->output >= ARRAY_SIZE(FORMATS) || !strlist_has(&formats, FORMATS[arguments->output])))
        return error_set(err, -EINVAL, "-o: the other formats are %s", names);
    if (arguments->nodes.count > 0 && arguments->selector_text)
        return error_set(err, -EINVAL, "give nodes by name or by -l, and not both");
    const char *noun = VERSIONINGS[arguments->version_kind].noun;
    bool has_nodes = arguments->nodes.count > 0 || arguments->selector_text;
    if (has_nodes && arguments->version.text[0])
        return error_set(err, -EINVAL, "--%s counts for the whole fleet, so give no nodes with it", noun);
    if (arguments->version.text[0] && arguments->reason && strpbrk(arguments->reason, "\r\n"))
        return error_set(err, -EINVAL, "with --%s, the reason has to be one line", noun);
    if ((accepts & NEEDS_NODES) == NEEDS_NODES && !has_nodes && !arguments->version.text[0] &&
        !arguments->kernel_below.text[0])
        return error_set(err, -EINVAL, "name at least one node, as in \"worker-1\", or select some with -l");
    if (arguments->cancel && (arguments->now || arguments->wait || arguments->duration || arguments->reason))
        return error_set(err, -EINVAL, "--cancel goes with none of --now, --for, --reason and --wait");
    return arguments->reason ? check_reason(arguments->reason, accepts, err) : 0;
}

int arguments_parse(Arguments *arguments, int argc, char **argv, unsigned accepts, Error *err)
{
    CLEAR(buffer_clear) Buffer words = {0};
    bool flags_ended = false;
    for (int at = 0; at < argc; at++) {
        if (!flags_ended && streq(argv[at], "--"))
            flags_ended = true;
        else if (!flags_ended && argv[at][0] == '-'
                     ? read_flag(arguments, argc, argv, &at, accepts, err) < 0
                     : read_word(arguments, argv[at], accepts, &words, err) < 0)
            return err->code;
    }
    if (words.length > 0 && arguments->reason)
        return error_set(err, -EINVAL, "there are two reasons; put quotes around one that has spaces");
    if (words.length > 0)
        arguments->reason = buffer_take(&words);
    if (arguments->agent_words.count > 0 &&
        overlay_read(&arguments->agent_words, &arguments->overlay, err) < 0)
        return err->code;
    return check_together(arguments, accepts, err);
}

void arguments_clear(Arguments *arguments)
{
    strlist_clear(&arguments->nodes);
    strlist_clear(&arguments->kubectl_flags);
    strlist_clear(&arguments->agent_words);
    given_free(arguments->overlay);
    selector_clear(&arguments->selector);
    free(arguments->selector_text);
    free(arguments->reason);
    free(arguments->ds_name);
    free(arguments->ds_namespace);
    free(arguments->lock_annotation);
}

bool arguments_select_kernel(const Arguments *arguments, const Node *node)
{
    return !arguments->kernel_below.text[0] ||
           kernel_version_is_below(node->kernel.text, arguments->kernel_below.text);
}

bool arguments_select(const Arguments *arguments, const Node *node)
{
    return arguments_select_kernel(arguments, node) &&
           (arguments->nodes.count > 0 ? strlist_has(&arguments->nodes, node->name)
                                       : selector_matches(&arguments->selector, &node->labels));
}

StrList arguments_flag_names(unsigned accepts)
{
    StrList names = {0};
    FOR_EACH (option, OPTIONS, ARRAY_SIZE(OPTIONS))
        if (is_accepted(option, accepts))
            strlist_add(&names, option->name);
    FOR_EACH (flag, FLAGS, accepts & TAKES_AGENT_FLAGS ? FLAG_COUNT : 0) {
        CLEANUP(free) char *name = xasprintf("--%s", flag->name);
        if (!strlist_has(&names, name))
            strlist_add(&names, name);
    }
    return names;
}

StrList arguments_formats(unsigned accepts)
{
    StrList formats = {0};
    for (Output output = OUTPUT_JSON; output <= OUTPUT_NAME; output++)
        if (accepts & (unsigned)TAKES_JSON << (output - OUTPUT_JSON))
            strlist_add(&formats, FORMATS[output]);
    return formats;
}

void arguments_print_help(unsigned accepts)
{
    CLEAR(strlist_clear) StrList formats = arguments_formats(accepts);
    FOR_EACH (option, OPTIONS, ARRAY_SIZE(OPTIONS)) {
        if (!is_accepted(option, accepts) || !option->help)
            continue;
        char usage[64];
        TEXT_FORMAT(usage, "%2s%s %s%s%s", option->letter ? option->letter : "", option->letter ? "," : " ",
                    option->name, option->placeholder ? "=" : "",
                    option->placeholder ? option->placeholder : "");
        printf("  %-27s %s", usage, option->help);
        if (option->parse == parse_output)
            FOR_EACH (format, formats.items, formats.count)
                printf("%s %s", format == formats.items ? "" : " or", *format);
        putchar('\n');
    }
    puts("\nIt also takes kubectl's global flags, such as --context, --kubeconfig, --cluster,\n"
         "--user, --as and --as-group. \"kubectl options\" lists them.");
}
