/* The fleet as `rota status` shows it. No I/O but the printing. */
#pragma once

#include "base/text.h"
#include "queue/order.h"

typedef struct FleetRow {
    char *name, *state, *why;
    Usec since, last_reboot;
    Id pool;
    HealthVerdict verdict;
    bool ready, cordoned, in_cycle;
} FleetRow;

typedef struct Fleet {
    FleetRow *rows; /* In the order of their names. */
    size_t count;
    Lock lock;
    char *lock_name; /* Set it before the first Node. */
    Queue queue;
} Fleet;

void fleet_set_node(Fleet *fleet, const Node *node);
void fleet_remove_node(Fleet *fleet, const char *name);
void fleet_clear_nodes(Fleet *fleet);
void fleet_clear(Fleet *fleet);

/* A `width` or `height` of 0 is no limit. Nodes that do not fit are the idle ones first. */
void fleet_write_table(const Fleet *fleet, const Order *order, Usec now, int width, int height, Buffer *out);
void fleet_write_json(const Fleet *fleet, const Order *order, Usec now, Buffer *out);
