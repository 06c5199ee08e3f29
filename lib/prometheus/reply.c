#include "prometheus/reply.h"

#include <ctype.h>

#define NO_SERIES "the result is not a list of series"
#define NAME_OF_NO_ALERT "QzxJv"

static void keep_name(Reply *reply, const char *text)
{
    char name[sizeof(reply->names[0])];
    TEXT_COPY(name, text);
    size_t at = 0;
    while (at < reply->name_count && strcmp(reply->names[at], name) < 0)
        at++;
    if (at == ARRAY_SIZE(reply->names) || (at < reply->name_count && streq(reply->names[at], name)))
        return;
    reply->name_count += reply->name_count < ARRAY_SIZE(reply->names);
    memmove(reply->names + at + 1, reply->names + at, (reply->name_count - at - 1) * sizeof(name));
    TEXT_COPY(reply->names[at], name);
}

/* As PromQL writes it: up{job="a"}. */
static void keep_series(Reply *reply, const cJSON *labels)
{
    CLEAR(buffer_clear) Buffer text = {0};
    buffer_printf(&text, "%s{", json_string_or(labels, "__name__", ""));
    size_t start = text.length;
    const cJSON *label;
    cJSON_ArrayForEach (label, labels)
        if (cJSON_IsString(label) && !streq(label->string, "__name__"))
            buffer_printf(&text, "%s%s=\"%s\"", text.length > start ? "," : "", label->string,
                          label->valuestring);
    buffer_add_text(&text, "}");
    keep_name(reply, text.data);
}

/* rota's own alerts would block the reboot that ends them, and kube-prometheus fires these two at all times.
 */
static bool is_ignored_by_default(const char *name)
{
    const char *rest = after_prefix(name, "Rota");
    return (rest && isupper((unsigned char)*rest)) || streq(name, "Watchdog") || streq(name, "InfoInhibitor");
}

/* 1 if the alert counts. */
static int apply_filter(const AlertRules *rules, const char *name, Error *err)
{
    if (!rules->filter)
        return !is_ignored_by_default(name);
    int matches = alert_filter_matches(rules->filter, name, err);
    if (matches < 0 || matches != rules->match_only)
        return matches < 0 ? matches : 0;
    /* A pattern that takes any name has not named this one. */
    return !is_ignored_by_default(name) ||
           (rules->match_only && alert_filter_matches(rules->filter, NAME_OF_NO_ALERT, err) == 0);
}

static int keep_alert(Reply *reply, const cJSON *series, Error *err)
{
    const AlertRules *rules = reply->rules;
    const char *name = json_string(series, "metric.alertname");
    const char *value = cJSON_GetStringValue(cJSON_GetArrayItem(json_member(series, "value"), 1));
    if (!name || streq(value, "0") ||
        (rules->firing_only && !streq(json_string(series, "metric.alertstate"), "firing")))
        return 0;
    Error failure;
    int counts = apply_filter(rules, name, &failure);
    if (counts < 0)
        *err = failure;
    if (counts > 0)
        keep_name(reply, name);
    return counts;
}

static bool on_series(const cJSON *series, void *userdata)
{
    Reply *reply = userdata;
    const cJSON *labels = json_member(series, "metric");
    if (!cJSON_IsObject(labels))
        return false;
    if (reply->rules)
        return keep_alert(reply, series, &reply->failure) >= 0;
    keep_series(reply, labels);
    return true;
}

void reply_init(Reply *reply, const AlertRules *rules)
{
    static const char *const ARRAYS[] = {"data.result", NULL};
    *reply = (Reply){.rules = rules, .splitter = {ARRAYS, REPLY_SERIES_SIZE_MAX, on_series, reply}};
}

void reply_clear(Reply *reply)
{
    splitter_clear(&reply->splitter);
}

bool reply_feed(Reply *reply, const char *bytes, size_t length)
{
    Error err;
    if (!reply->failure.code && splitter_feed(&reply->splitter, bytes, length, &err) < 0 &&
        !reply->failure.code)
        error_fill(&reply->failure, err.code, NO_SERIES ": %s", err.text);
    return !reply->failure.code;
}

/* Thanos and VictoriaMetrics answer "success" while a store is down. */
static int check_complete(const cJSON *root, Error *err)
{
    if (json_is_true(root, "isPartial"))
        return error_set(err, -EIO, "the answer is partial");
    const cJSON *warning;
    cJSON_ArrayForEach (warning, json_member(root, "warnings")) {
        const char *text = cJSON_GetStringValue(warning);
        /* Before version 3, Prometheus put advice on style among the warnings. */
        if (!after_prefix(text, "PromQL info"))
            return error_set(err, -EIO, "the answer may be partial: %s", text ? text : "it has a warning");
    }
    return 0;
}

static int check_envelope(Reply *reply, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *root = NULL;
    if (splitter_finish(&reply->splitter, &root, err) < 0)
        return error_wrap(err, NO_SERIES);
    if (!streq(json_string(root, "status"), "success"))
        return error_set(err, -EIO, "%s",
                         json_string_or(root, "error", "the reply does not say \"success\""));
    const char *type = json_string(root, "data.resultType");
    if (!streq(type, "vector") && (reply->rules || !streq(type, "matrix")))
        return error_set(err, -EBADMSG, NO_SERIES);
    return check_complete(root, err);
}

Answer reply_finish(Reply *reply, char *detail, size_t detail_size)
{
    if (reply->failure.code || check_envelope(reply, &reply->failure) < 0) {
        text_format(detail, detail_size, "%s", reply->failure.text);
        return ANSWER_ERROR;
    }
    detail[0] = '\0';
    for (size_t i = 0; i < reply->name_count; i++) {
        if (i < REPLY_NAMES_MAX)
            text_format(detail, detail_size, "%s%s%s", detail, i > 0 ? ", " : "", reply->names[i]);
        else
            text_format(detail, detail_size, "%s and more", detail);
    }
    return reply->name_count > 0 ? ANSWER_YES : ANSWER_NO;
}
