#include "records/pending_reboot.h"

#include "base/text.h"

PendingReboot pending_reboot_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text);
    PendingReboot pending = {.annotated = record_flag(&reader, "annotated")};
    const char *taint = record_string(&reader, "taint");
    TEXT_COPY(pending.taint, taint ? taint : "");
    if (reader.state != RECORD_OK)
        pending = (PendingReboot){0};
    pending.state = reader.state;
    return pending;
}

char *pending_reboot_encode(const PendingReboot *pending)
{
    CLEANUP(cJSON_Delete) cJSON *json = record_new();
    record_add_string(json, "taint", pending->taint);
    if (pending->annotated)
        json_add_bool(json, "annotated", true);
    return json_print(json);
}
