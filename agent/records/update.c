#include "records/update.h"

#include "base/text.h"

#define UPDATE_VERSION 1

PendingUpdate pending_update_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text, UPDATE_VERSION);
    PendingUpdate update = {
        .lock = xstrdup(record_string(&reader, "lock")),
        .checked = record_time(&reader, "checked"),
        .digest = record_id(&reader, "digest"),
        .count = record_count(&reader, "count"),
        .kernel = record_id(&reader, "kernel"),
        .since = record_time(&reader, "since"),
        .taken = record_flag(&reader, "taken"),
        .failing_since = record_time(&reader, "failingSince"),
    };
    RECORD_TEXT(&reader, "packages", update.packages);
    RECORD_TEXT(&reader, "problem", update.problem);
    record_require(&reader, update.lock && update.checked &&
                                (!update.digest.text[0] || update_digest_is_valid(update.digest.text)));
    if (reader.state != RECORD_OK)
        pending_update_clear(&update);
    update.state = reader.state;
    return update;
}

char *pending_update_encode(const PendingUpdate *update)
{
    CLEANUP(cJSON_Delete) cJSON *json = record_new(UPDATE_VERSION);
    record_add_time(json, "checked", update->checked);
    record_add_string(json, "digest", update->digest.text);
    record_add_count(json, "count", update->count);
    record_add_string(json, "packages", update->packages);
    record_add_string(json, "kernel", update->kernel.text);
    record_add_time(json, "since", update->since);
    record_add_flag(json, "taken", update->taken);
    record_add_string(json, "problem", update->problem);
    record_add_time(json, "failingSince", update->failing_since);
    record_add_string(json, "lock", update->lock);
    return json_print(json);
}

PendingUpdate pending_update_copy(const PendingUpdate *update)
{
    PendingUpdate copy = *update;
    copy.lock = xstrdup(update->lock);
    return copy;
}

void pending_update_clear(PendingUpdate *update)
{
    free(update->lock);
    *update = (PendingUpdate){0};
}

void pending_update_set_packages(PendingUpdate *update, const StrList *lines)
{
    update->count = (int)lines->count;
    update->packages[0] = '\0';
    FOR_EACH (line, lines->items, lines->count) {
        if (strlen(update->packages) + 1 + strlen(*line) >= sizeof(update->packages))
            return;
        TEXT_FORMAT(update->packages, "%s%s%s", update->packages, update->packages[0] ? " " : "", *line);
    }
}

StrList pending_update_packages(const PendingUpdate *update)
{
    StrList packages = {0};
    CLEANUP(free) char *text = xstrdup(update->packages);
    char *rest;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        strlist_add(&packages, word);
    return packages;
}

void pending_update_describe(const PendingUpdate *update, char *line, size_t size)
{
    CLEAR(strlist_clear) StrList packages = pending_update_packages(update);
    int shown = 0;
    text_format(line, size, "update %s:", update->digest.text);
    FOR_EACH (package, packages.items, packages.count) {
        if (strlen(line) + strlen(*package) + sizeof(",  and 99999 more") > size)
            break;
        text_format(line, size, "%s%s %s", line, shown++ > 0 ? "," : "", *package);
    }
    if (shown < update->count)
        text_format(line, size, shown > 0 ? "%s and %d more" : "%s %d in all", line, update->count - shown);
}

bool update_digest_is_valid(const char *digest)
{
    return strlen(digest) == UPDATE_DIGEST_LENGTH &&
           strspn(digest, "0123456789abcdefABCDEF") == UPDATE_DIGEST_LENGTH;
}
