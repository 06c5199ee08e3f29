#include "records/history.h"

#include "base/text.h"

#define HISTORY_VERSION 1

History history_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text, HISTORY_VERSION);
    History history = {
        .lock = xstrdup(record_string(&reader, "lock")),
        .last_reboot = record_time(&reader, "lastReboot"),
        .consecutive_reboots = record_count(&reader, "consecutiveReboots"),
        .failed_cycles = record_count(&reader, "failedCycles"),
        .cancelled_cycles = record_count(&reader, "cancelledCycles"),
        .next_try = record_time(&reader, "nextTry"),
        .cycle = record_time(&reader, "cycle"),
        .restored = record_time(&reader, "restored"),
        .first_try = record_time(&reader, "firstTry"),
        .hook_due = record_flag(&reader, "hookDue"),
        .rollback_hook_due = record_flag(&reader, "rollbackHookDue"),
        .silence_due = record_flag(&reader, "silenceDue"),
        .lease_due = record_flag(&reader, "leaseDue"),
        .broken = record_digests(&reader, "brokenReplicas"),
        .broken_in = record_time(&reader, "brokenIn"),
        .health = health_decode(&reader),
        .trial = trial_decode(&reader),
        .past = past_cycles_decode(&reader),
        .labels_due = record_map(&reader, "labelsDue"),
    };
    RECORD_TEXT(&reader, "lastRollback", history.last_rollback);
    if (reader.state != RECORD_OK)
        history_clear(&history);
    history.state = reader.state;
    return history;
}

char *history_encode(const History *history)
{
    CLEANUP(cJSON_Delete) cJSON *record = record_new(HISTORY_VERSION);
    record_add_time(record, "lastReboot", history->last_reboot);
    record_add_count(record, "consecutiveReboots", history->consecutive_reboots);
    record_add_count(record, "failedCycles", history->failed_cycles);
    record_add_time(record, "nextTry", history->next_try);
    record_add_string(record, "lastRollback", history->last_rollback);
    record_add_time(record, "cycle", history->cycle);
    record_add_time(record, "restored", history->restored);
    record_add_flag(record, "hookDue", history->hook_due);
    record_add_flag(record, "rollbackHookDue", history->rollback_hook_due);
    health_encode(record, &history->health);
    record_add_count(record, "cancelledCycles", history->cancelled_cycles);
    record_add_map(record, "labelsDue", &history->labels_due);
    record_add_string(record, "lock", history->lock);
    record_add_flag(record, "silenceDue", history->silence_due);
    record_add_flag(record, "leaseDue", history->lease_due);
    record_add_time(record, "firstTry", history->first_try);
    record_add_digests(record, "brokenReplicas", &history->broken);
    record_add_time(record, "brokenIn", history->broken_in);
    trial_encode(record, &history->trial);
    past_cycles_encode(record, &history->past);
    return json_print(record);
}

void history_forget_failures(History *history)
{
    history->failed_cycles = history->cancelled_cycles = 0;
    history->next_try = 0;
}

History history_copy(const History *history)
{
    History copy = *history;
    copy.lock = xstrdup(history->lock);
    copy.labels_due = strmap_copy(&history->labels_due);
    copy.broken = digests_copy(&history->broken);
    copy.health = health_copy(&history->health);
    copy.past = past_cycles_copy(&history->past);
    return copy;
}

void history_clear(History *history)
{
    free(history->lock);
    strmap_clear(&history->labels_due);
    digests_clear(&history->broken);
    health_clear(&history->health);
    past_cycles_clear(&history->past);
    *history = (History){0};
}
