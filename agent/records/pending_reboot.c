#include "records/pending_reboot.h"

#include "base/text.h"

#define PENDING_REBOOT_VERSION 1

PendingReboot pending_reboot_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text, PENDING_REBOOT_VERSION);
    const char *taint = record_string(&reader, "taint");
    PendingReboot pending = {
        .lock = xstrdup(record_string(&reader, "lock")),
        .taint = is_empty(taint) ? NULL : xstrdup(taint),
        .annotated = record_flag(&reader, "annotated"),
    };
    if (reader.state != RECORD_OK)
        pending_reboot_clear(&pending);
    pending.state = reader.state;
    return pending;
}

char *pending_reboot_encode(const PendingReboot *pending)
{
    CLEANUP(cJSON_Delete) cJSON *json = record_new(PENDING_REBOOT_VERSION);
    record_add_string(json, "taint", pending->taint);
    if (pending->annotated)
        json_add_bool(json, "annotated", true);
    record_add_string(json, "lock", pending->lock);
    return json_print(json);
}

PendingReboot pending_reboot_copy(const PendingReboot *pending)
{
    return (PendingReboot){pending->state, xstrdup(pending->lock), xstrdup(pending->taint),
                           pending->annotated};
}

void pending_reboot_clear(PendingReboot *pending)
{
    free(pending->lock);
    free(pending->taint);
    *pending = (PendingReboot){0};
}
