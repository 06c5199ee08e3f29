/* The order: who goes next, as a function of the tickets, the lock and the time. */
#pragma once

#include "queue/queue.h"
#include "records/lock.h"

typedef struct Place {
    const QueueEntry *entry;
    bool ready;    /* By its own ticket, and it is not passed over. */
    bool repeats;  /* It has had a turn while another that could go has waited. */
    bool objected; /* Prometheus is in its way, as it or a node before it has found. */
} Place;

/* It borrows from the queue. */
typedef struct Order {
    Place *places; /* Of the tickets with no slot, from the first to go. */
    size_t count;
    const QueueEntry *next; /* The one that may take a slot now, or NULL. */
    int ready;
    Usec changes_at; /* By time alone, or NEVER. */
} Order;

Order order_of(const Queue *queue, const Lock *lock, Usec now);
void order_clear(Order *order);

/* Whether the lock has a slot for such a node. */
bool lock_has_room(const Lock *lock, const SlotSpec *spec);
/* A node of unknown zone goes alone. */
bool may_be_down_with(const SlotSpec *spec, const char *other_zone);
/* How many nodes of a pool with canaries may be in a cycle once `passed` have passed. Maintenance brings no
 * update, so it holds no canary up. */
static inline int ramp_limit(const SlotSpec *spec, int passed, int in_maintenance)
{
    return (int)usec_min(passed + in_maintenance + 1, spec->limit);
}
