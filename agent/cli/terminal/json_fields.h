/* What the verbs' JSON has in common: a field is always there, and null when it has no value. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "base/usec.h"
#include "records/steering.h"
#include "records/update.h"

static inline void add_time_or_null(cJSON *object, const char *key, Usec time)
{
    json_add_string(object, key, time && time != NEVER ? time_text_seconds(time).text : NULL);
}

static inline void add_text_or_null(cJSON *object, const char *key, const char *text)
{
    json_add_string(object, key, is_empty(text) ? NULL : text);
}

static inline void add_count_or_null(cJSON *object, const char *key, int64_t count, bool known)
{
    if (known)
        json_add_int(object, key, count);
    else
        json_add_string(object, key, NULL);
}

static inline void add_json_line(Buffer *out, const cJSON *root)
{
    CLEANUP(free) char *text = json_print(root);
    buffer_printf(out, "%s\n", text);
}

static inline void add_steering_or_null(cJSON *object, const char *key, Steering steering)
{
    if (!steering.set) {
        json_add_string(object, key, NULL);
        return;
    }
    CLEANUP(free) char *reason = xstrndup(steering.reason, (size_t)steering.reason_length);
    cJSON *json = json_ensure_object(object, key);
    add_text_or_null(json, "reason", reason);
    add_time_or_null(json, "until", steering.until);
}

static inline void add_pending_update_or_null(cJSON *object, const char *key, const PendingUpdate *update)
{
    if (!update->checked) {
        json_add_string(object, key, NULL);
        return;
    }
    CLEAR(strlist_clear) StrList kept = pending_update_packages(update);
    cJSON *json = json_ensure_object(object, key);
    add_text_or_null(json, "digest", update->digest.text);
    add_count_or_null(json, "count", update->count, pending_update_is_known(update));
    cJSON *packages = json_add_array(json, "packages");
    FOR_EACH (package, kept.items, kept.count)
        cJSON_AddItemToArray(packages, must(cJSON_CreateString(*package)));
    add_time_or_null(json, "since", update->since);
    add_time_or_null(json, "checked", update->checked);
    add_text_or_null(json, "problem", update->problem);
}

static inline void add_texts(cJSON *object, const char *key, const StrList *texts)
{
    cJSON *array = json_add_array(object, key);
    FOR_EACH (text, texts->items, texts->count)
        cJSON_AddItemToArray(array, must(cJSON_CreateString(*text)));
}
