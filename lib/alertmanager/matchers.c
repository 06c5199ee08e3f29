#include "alertmanager/matchers.h"

#include "base/text.h"
#include "prometheus/filter.h"

#define BLANKS " \t\r\n"

DEFINE_CLEANUP(AlertFilter, alert_filter_free)

static int read_quoted(const char **cursor, Buffer *value, Error *err)
{
    const char *at = *cursor + 1;
    for (; *at && *at != '"'; at++) {
        /* Any other backslash stays, for the regular expression. */
        at += at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
        buffer_add(value, at, 1);
    }
    if (!*at)
        return error_set(err, -EINVAL, "a quote is not closed");
    *cursor = at + 1;
    return 0;
}

static int read_value(const char **cursor, Buffer *value, Error *err)
{
    if (**cursor == '"')
        return read_quoted(cursor, value, err);

    CLEANUP(free) char *bare = xstrndup(*cursor, strcspn(*cursor, ","));
    *cursor += strlen(bare);
    buffer_add_text(value, text_trim(bare));
    if (strpbrk(buffer_text(value), "\"'=" BLANKS))
        return error_set(err, -EINVAL, "put a value in double quotes, and a comma between two matchers");
    return 0;
}

static char *fill_in(const char *value, const char *name, bool is_regex)
{
    Buffer filled = {0};
    for (const char *mark; (mark = strstr(value, "%s")); value = mark + strlen("%s")) {
        buffer_add(&filled, value, (size_t)(mark - value));
        for (const char *at = name; *at; at++)
            buffer_printf(&filled, "%s%c", is_regex && *at == '.' ? "\\" : "", *at);
    }
    buffer_add_text(&filled, value);
    return buffer_take(&filled);
}

/* In Alertmanager's UTF-8 mode, a bare name is all but blanks and the matchers' own punctuation. */
static int read_label_name(const char **cursor, Buffer *label, Error *err)
{
    if (**cursor == '"')
        return read_quoted(cursor, label, err);
    size_t length = strcspn(*cursor, "{}!=~,\\\"'`" BLANKS);
    buffer_add(label, *cursor, length);
    *cursor += length;
    return 0;
}

static int read_matcher(const char **cursor, const char *name, cJSON *matcher, Error *err)
{
    CLEAR(buffer_clear) Buffer label = {0};
    if (read_label_name(cursor, &label, err) < 0)
        return err->code;
    const char *at = *cursor + strspn(*cursor, BLANKS);
    bool is_equal = *at == '=', is_regex = (is_equal || *at == '!') && at[1] == '~';
    if (label.length == 0 || strstr(label.data, "%s") || after_prefix(at, "==") ||
        !(is_equal || is_regex || after_prefix(at, "!=")))
        return error_set(err, -EINVAL,
                         "each matcher is a label's name, one of =, !=, =~ and !~, and a value");
    at += is_equal && !is_regex ? 1 : 2;
    *cursor = at + strspn(at, BLANKS);

    CLEAR(buffer_clear) Buffer written = {0};
    if (read_value(cursor, &written, err) < 0)
        return err->code;
    static const char *const OTHER_MARKS[] = {"{{", "${", "$(", "$NODE", "$node", "{node}", "{NODE}", "%v"};
    FOR_EACH (mark, OTHER_MARKS, ARRAY_SIZE(OTHER_MARKS))
        if (strstr(buffer_text(&written), *mark))
            return error_set(err, -EINVAL, "\"%s\" is not filled in; write %%s for the node's name", *mark);

    CLEANUP(free) char *value = fill_in(buffer_text(&written), name, is_regex);
    json_add_string(matcher, "name", label.data);
    json_add_string(matcher, "value", value);
    json_add_bool(matcher, "isRegex", is_regex);
    json_add_bool(matcher, "isEqual", is_equal);
    return 0;
}

int matchers_parse(const char *text, const char *name, cJSON **ret, Error *err)
{
    CLEANUP(free) char *copy = xstrdup(text);
    char *list = text_trim(copy);
    if (*list == '{' && list[strlen(list) - 1] == '}') {
        list[strlen(list) - 1] = '\0';
        list++;
    }

    CLEANUP(cJSON_Delete) cJSON *matchers = must(cJSON_CreateArray());
    for (const char *at = list; *(at += strspn(at, "," BLANKS));) {
        if (cJSON_GetArraySize(matchers) == MATCHERS_MAX)
            return error_set(err, -E2BIG, "there are more than %d matchers", MATCHERS_MAX);
        if (read_matcher(&at, name, json_append_object(matchers), err) < 0)
            return err->code;
    }
    *ret = TAKE(matchers);
    return 0;
}

/* 1 if the pattern turns away all of some values that nobody can have meant. */
static int is_choosy(const char *pattern, Error *err)
{
    static const char *const STRANGERS[] = {"", "qzx", "QzxJv", "qz-7.x:19"};
    CLEANUP(free) char *anchored = xasprintf("^(?:%s)$", pattern);
    CLEANUP(alert_filter_free) AlertFilter *filter = NULL;
    if (alert_filter_new(anchored, &filter, err) < 0)
        return err->code;
    FOR_EACH (stranger, STRANGERS, ARRAY_SIZE(STRANGERS))
        if (alert_filter_matches(filter, *stranger, err) != 0)
            return 0;
    return 1;
}

int matchers_check(const char *text, Error *err)
{
    /* Nearly every alert has one of a few values for these. */
    static const char *const BROAD[] = {"severity",
                                        "cluster",
                                        "prometheus",
                                        "prometheus_replica",
                                        "environment",
                                        "env",
                                        "region",
                                        "tenant",
                                        "k8s.cluster.name",
                                        "deployment.environment",
                                        "deployment.environment.name",
                                        "cloud.region"};
    CLEANUP(cJSON_Delete) cJSON *matchers = NULL;
    if (matchers_parse(text, "worker-1", &matchers, err) < 0)
        return err->code;

    bool narrows = false;
    const cJSON *matcher;
    cJSON_ArrayForEach (matcher, matchers) {
        const char *value = json_string_or(matcher, "value", "");
        int choosy = json_is_true(matcher, "isRegex") ? is_choosy(value, err) : *value != '\0';
        if (choosy < 0)
            return choosy;
        narrows |= choosy && json_is_true(matcher, "isEqual") &&
                   text_index(BROAD, ARRAY_SIZE(BROAD), json_string(matcher, "name")) < 0;
    }
    return narrows ? 0
                   : error_set(err, -EINVAL,
                               "this would mute nearly every alert: add a matcher that names the node, an "
                               "alert or a job");
}
