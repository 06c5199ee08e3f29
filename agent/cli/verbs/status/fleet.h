/* The fleet as `rota status` shows it. No I/O. */
#pragma once

#include "cli/cluster/agents.h"
#include "queue/order.h"

#define STATE_NO_AGENT "NoAgent"

typedef struct FleetRow {
    char *name;
    char *reason, *message; /* Of its condition. NULL if it has none. */
    Usec since, needed_since, last_reboot;
    Id pool, kernel;
    Id expected_kernel;   /* Of the reboot that it needs or is in, or else of its last. */
    PendingUpdate update; /* It has no lock. */
    Usec probation_ends;
    bool doubted;
    const char *verdict; /* Its name, or NULL. */
    bool pending;
    Id reverted_from;           /* The kernel that it has gone back from, and does not try again. */
    StrMap labels, annotations; /* Only those by which an operator steers. */
    bool selected, ready, cordoned, in_cycle;
    bool down; /* For its reboot or its maintenance, so no agent is expected. */
    bool for_maintenance, for_update, handed_back;
} FleetRow;

typedef struct Fleet {
    const Arguments *given;
    FleetRow *rows; /* In the order of their names. */
    size_t count;
    Lock lock;
    char *lock_name; /* Set it before the first Node. */
    Queue queue;
    Agents agents;
} Fleet;

void fleet_set_node(Fleet *fleet, const Node *node);
void fleet_remove_node(Fleet *fleet, const char *name);
void fleet_clear_nodes(Fleet *fleet);
void fleet_clear(Fleet *fleet);

/* A selected node as it stands now. It borrows from the fleet. */
typedef struct Standing {
    const FleetRow *row;
    const char *state;
    char *why;
    size_t place; /* In the queue, from 1, or 0. */
    Steering hold, approval, request, maintenance;
} Standing;

typedef struct Total {
    const char *state;
    int count;
} Total;

typedef struct Overview {
    Usec now;
    Order order;
    Standing *nodes;
    size_t count;
    Total *totals; /* The largest first. */
    size_t total_count;
} Overview;

Overview overview_of(const Fleet *fleet, Usec now);
void overview_clear(Overview *overview);

static inline Usec known_start(const Slot *slot)
{
    return slot->created == SLOT_CREATED_UNKNOWN ? 0 : slot->created;
}
