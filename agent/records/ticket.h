/* The ticket: all that the queue needs to know of a node that needs a reboot. */
#pragma once

#include "records/health.h"
#include "records/pool.h"

/* What the lock must have room for. */
typedef struct SlotSpec {
    Id pool;
    int limit; /* The pool's concurrency. */
    Tier tier;
    bool by_zone; /* With --topology-key. A node with no zone then goes alone. */
    Id zone;
} SlotSpec;

typedef struct Ticket {
    RecordState state;
    char *lock;
    SlotSpec spec;
    bool canaries;  /* The pool ramps up. */
    Usec since;     /* When the node began to need its reboot. */
    Id kernel;      /* The expected one, or empty. */
    Id update;      /* The digest of the one that it waits to install, or empty. */
    Usec last_turn; /* When it last took a slot, or 0. */

    bool blocked; /* By something of its own, with no known end. */
    Usec from;    /* It cannot go before. */
    /* Nodes that put the same questions to the same Prometheus have the same number here. 0 asks nothing. */
    int prometheus;
    Usec objected; /* When Prometheus was found in the way, or 0 if it is not. */
} Ticket;

/* Never fails: `state` tells. `text` is NULL for an absent ticket. */
Ticket ticket_decode(const char *text);
char *ticket_encode(const Ticket *ticket);
Ticket ticket_copy(const Ticket *ticket);
void ticket_clear(Ticket *ticket);
bool ticket_equal(const Ticket *a, const Ticket *b);

/* As far as the node itself knows. */
static inline bool ticket_is_ready(const Ticket *ticket, Usec now)
{
    return ticket->state == RECORD_OK && !ticket->blocked && now >= ticket->from;
}

/* Whether that pass was for the update that this node waits for. */
static inline bool ticket_is_covered(const Ticket *ticket, const Voucher *voucher)
{
    return voucher_covers(voucher, &ticket->spec.pool, ticket->since, &ticket->kernel, &ticket->update);
}
