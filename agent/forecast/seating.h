/* The nodes of a played rollout, and whether a pod fits one: by its requests, selectors, taints, volumes and
 * required anti-affinity. */
#pragma once

#include "forecast/occupancy.h"

typedef struct Seats {
    Occupant **occupants;
    size_t count;
    Resources used, surely_used;
    int64_t lowest_priority; /* Of those that have surely been there. */
} Seats;

typedef struct Seating {
    Occupancy *occupancy;
    Seats *nodes;         /* One for each turn. */
    const Turn *draining; /* It takes no pods. */
} Seating;

/* The pods that count as in a shape's way. */
typedef struct View {
    const Shape *shape;
    bool sure_only;         /* Only those that are surely there, */
    int64_t least_priority; /* and of those, the ones that nothing may preempt. */
    StrMap taken;           /* The domains of its rivals, as "KEY=VALUE". */
} View;

Seating seating_new(Occupancy *occupancy);
void seating_clear(Seating *seating);
Seats *seating_of(const Seating *seating, const Turn *turn);
/* `to` may be NULL. */
void seating_move(Seating *seating, Occupant *occupant, Turn *to, int certainty);

View view_likely(const Seating *seating, Shape *shape);
/* `preempting` is the highest priority of a pod that may have had to preempt others. */
View view_sure(const Seating *seating, Shape *shape, int64_t preempting);
void view_clear(View *view);

/* Why the shape cannot run on the node, however empty that is, or NULL. */
const char *seating_objection(const Seating *seating, const Shape *shape, const Turn *turn);
/* How many more of its pods the node can take. `ret_limit` is the resource or the rule that allows no more.
 */
int seating_room(const Seating *seating, const View *view, const Turn *turn, const char **ret_limit);
/* One of its pods has been put there, and keeps the others out of its domains. */
void view_take(View *view, const Turn *turn);
