#include "records/coordinator.h"

#include <inttypes.h>

#include "base/text.h"

#define COORDINATOR_VERSION 1

static Rollout rollout_decode(RecordReader *record)
{
    RecordReader reader = record_part(record, "rollout");
    return (Rollout){record_time(&reader, "started"), record_time(&reader, "updated"),
                     record_count(&reader, "passed"), record_count(&reader, "failed"),
                     record_count(&reader, "rolledBack")};
}

static void rollout_encode(cJSON *json, const Rollout *rollout)
{
    record_add_time(json, "started", rollout->started);
    record_add_time(json, "updated", rollout->updated - rollout->updated % SECONDS);
    record_add_count(json, "passed", rollout->passed);
    record_add_count(json, "failed", rollout->failed);
    record_add_count(json, "rolledBack", rollout->rolled_back);
}

Coordinator coordinator_decode(const char *text, const char *label)
{
    CLEAR(record_close) RecordReader reader = record_open(text, COORDINATOR_VERSION);
    Coordinator coordinator = {
        .waits = record_flag(&reader, "waits"),
        .renewed = record_time(&reader, "renewed"),
        .called_turn = record_time(&reader, "calledTurn"),
        .tickets = record_count(&reader, "tickets"),
        .ready = record_count(&reader, "ready"),
        .kernels = record_count(&reader, "kernels"),
    };
    RECORD_TEXT(&reader, "node", coordinator.node);
    RECORD_TEXT(&reader, "called", coordinator.called);
    if (reader.state != RECORD_OK || !coordinator.node[0])
        coordinator = (Coordinator){0};
    coordinator.rollout = rollout_decode(&reader);
    coordinator.label = id_from(label);
    return coordinator;
}

cJSON *coordinator_encode(const Coordinator *coordinator)
{
    cJSON *record = record_new(COORDINATOR_VERSION);
    record_add_string(record, "node", coordinator->node);
    record_add_flag(record, "waits", coordinator->waits);
    record_add_time(record, "renewed", coordinator->renewed);
    record_add_string(record, "called", coordinator->called);
    record_add_time(record, "calledTurn", coordinator->called_turn);
    record_add_count(record, "tickets", coordinator->tickets);
    record_add_count(record, "ready", coordinator->ready);
    record_add_count(record, "kernels", coordinator->kernels);
    if (coordinator->rollout.started)
        rollout_encode(json_ensure_object(record, "rollout"), &coordinator->rollout);
    return record;
}

Id call_token(const char *node)
{
    Id token;
    TEXT_FORMAT(token.text, "%016" PRIx64, text_hash(TEXT_HASH_START, node));
    return token;
}
