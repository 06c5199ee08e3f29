#include "records/ticket.h"

#include "base/text.h"

#define TICKET_VERSION 1

Ticket ticket_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text, TICKET_VERSION);
    Ticket ticket = {
        .lock = xstrdup(record_string(&reader, "lock")),
        .spec = {.pool = record_id(&reader, "pool"),
                 .limit = record_count(&reader, "limit"),
                 .tier = tier_decode(&reader),
                 .by_zone = record_flag(&reader, "byZone"),
                 .zone = record_id(&reader, "zone")},
        .canaries = record_flag(&reader, "canaries"),
        .since = record_time(&reader, "since"),
        .kernel = record_id(&reader, "kernel"),
        .update = record_id(&reader, "update"),
        .last_turn = record_time(&reader, "lastTurn"),
        .blocked = record_flag(&reader, "blocked"),
        .from = record_time(&reader, "from"),
        .prometheus = record_integer(&reader, "prometheus"),
        .objected = record_time(&reader, "objected"),
    };
    record_require(&reader, ticket.lock && ticket.since && ticket.spec.limit > 0);
    if (reader.state != RECORD_OK)
        ticket_clear(&ticket);
    ticket.state = reader.state;
    return ticket;
}

char *ticket_encode(const Ticket *ticket)
{
    CLEANUP(cJSON_Delete) cJSON *json = record_new(TICKET_VERSION);
    record_add_time(json, "since", ticket->since);
    record_add_string(json, "pool", ticket->spec.pool.text);
    record_add_count(json, "limit", ticket->spec.limit);
    tier_encode(json, ticket->spec.tier);
    record_add_flag(json, "byZone", ticket->spec.by_zone);
    record_add_string(json, "zone", ticket->spec.zone.text);
    record_add_flag(json, "canaries", ticket->canaries);
    record_add_string(json, "kernel", ticket->kernel.text);
    record_add_string(json, "update", ticket->update.text);
    record_add_time(json, "lastTurn", ticket->last_turn);
    record_add_flag(json, "blocked", ticket->blocked);
    record_add_time(json, "from", ticket->from);
    record_add_count(json, "prometheus", ticket->prometheus);
    record_add_time(json, "objected", ticket->objected);
    record_add_string(json, "lock", ticket->lock);
    return json_print(json);
}

Ticket ticket_copy(const Ticket *ticket)
{
    Ticket copy = *ticket;
    copy.lock = xstrdup(ticket->lock);
    return copy;
}

void ticket_clear(Ticket *ticket)
{
    free(ticket->lock);
    *ticket = (Ticket){0};
}

static bool slot_spec_equal(const SlotSpec *a, const SlotSpec *b)
{
    return id_equal(&a->pool, &b->pool) && a->limit == b->limit && tier_compare(a->tier, b->tier) == 0 &&
           a->by_zone == b->by_zone && id_equal(&a->zone, &b->zone);
}

bool ticket_equal(const Ticket *a, const Ticket *b)
{
    return a->state == b->state && streq(a->lock, b->lock) && slot_spec_equal(&a->spec, &b->spec) &&
           a->canaries == b->canaries && a->since == b->since && a->last_turn == b->last_turn &&
           a->blocked == b->blocked && a->from == b->from && a->prometheus == b->prometheus &&
           a->objected == b->objected && id_equal(&a->kernel, &b->kernel) && id_equal(&a->update, &b->update);
}
