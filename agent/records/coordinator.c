#include "records/coordinator.h"

#include <inttypes.h>

#include "base/text.h"

Coordinator coordinator_decode(const char *text, const char *label)
{
    CLEAR(record_close) RecordReader reader = record_open(text);
    const char *node = record_string(&reader, "node"), *called = record_string(&reader, "called");
    Coordinator coordinator = {
        .waits = record_flag(&reader, "waits"),
        .renewed = record_time(&reader, "renewed"),
        .called_turn = record_time(&reader, "calledTurn"),
        .tickets = record_count(&reader, "tickets"),
        .ready = record_count(&reader, "ready"),
    };
    TEXT_COPY(coordinator.node, node ? node : "");
    TEXT_COPY(coordinator.called, called ? called : "");
    if (reader.state != RECORD_OK || !coordinator.node[0])
        coordinator = (Coordinator){0};
    coordinator.label = id_from(label);
    return coordinator;
}

cJSON *coordinator_encode(const Coordinator *coordinator)
{
    cJSON *record = record_new();
    record_add_string(record, "node", coordinator->node);
    record_add_flag(record, "waits", coordinator->waits);
    record_add_time(record, "renewed", coordinator->renewed);
    record_add_string(record, "called", coordinator->called);
    record_add_time(record, "calledTurn", coordinator->called_turn);
    record_add_count(record, "tickets", coordinator->tickets);
    record_add_count(record, "ready", coordinator->ready);
    return record;
}

Id call_token(const char *node)
{
    Id token;
    TEXT_FORMAT(token.text, "%016" PRIx64, text_hash(TEXT_HASH_START, node));
    return token;
}
