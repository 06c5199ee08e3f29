#include "records/history.h"

#include "base/text.h"

History history_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text);
    History history = {
        .last_reboot = record_time(&reader, "lastReboot"),
        .consecutive_reboots = record_count(&reader, "consecutiveReboots"),
        .failed_cycles = record_count(&reader, "failedCycles"),
        .next_try = record_time(&reader, "nextTry"),
        .cycle = record_time(&reader, "cycle"),
        .restored = record_time(&reader, "restored"),
        .hook_due = record_flag(&reader, "hookDue"),
    };
    const char *cause = record_string(&reader, "lastRollback");
    TEXT_COPY(history.last_rollback, cause ? cause : "");
    if (reader.state != RECORD_OK)
        history = (History){0};
    history.state = reader.state;
    return history;
}

char *history_encode(const History *history)
{
    CLEANUP(cJSON_Delete) cJSON *record = record_new();
    record_add_time(record, "lastReboot", history->last_reboot);
    record_add_count(record, "consecutiveReboots", history->consecutive_reboots);
    record_add_count(record, "failedCycles", history->failed_cycles);
    record_add_time(record, "nextTry", history->next_try);
    record_add_string(record, "lastRollback", history->last_rollback);
    record_add_time(record, "cycle", history->cycle);
    record_add_time(record, "restored", history->restored);
    if (history->hook_due)
        json_add_bool(record, "hookDue", true);
    return json_print(record);
}
