/* The pools as their DaemonSets have them now. A record only tells which one a node was in. */
#pragma once

#include "kube/constraints.h"
#include "records/node.h"

/* Zeroed, it knows no pool, and so every node counts in the agent's own. */
typedef struct Pools {
    StrList names;   /* Under this lock. */
    Constraints own; /* Of this agent's DaemonSet. */
} Pools;

/* Whether a node that took its turn in `recorded` counts in `own`: it was in that one, or in one that is
 * gone, or its labels put it there now. `node` is NULL if it is not at hand. */
bool pools_count_in_own(const Pools *pools, const Id *own, const Id *recorded, const Node *node);
/* Whether its labels put it in the agent's own pool. */
bool pools_select(const Pools *pools, const Node *node);
void pools_clear(Pools *pools);
