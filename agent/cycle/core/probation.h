/* What a node in a cycle keeps of those that have had the update lately. It keeps few of them whole, so that
 * memory does not grow with the fleet. */
#pragma once

#include "cycle/core/clock.h"
#include "records/lock.h"

/* A node whose pods are listed too. */
typedef struct Updated {
    Node node;
    Usec faulty_since; /* The Node itself, by Facts.watched, or 0. */
} Updated;

/* Starts zeroed. */
typedef struct Probation {
    bool known;
    LocalTime listed;
    Digests names;  /* Of all that are back from the reboot, and not done with it. */
    Digests failed; /* Those of them that have failed. */
    Updated *nodes; /* Those that look bad or have this node's pods, and the first and the last to pass. */
    size_t count;

    int passed;
    Usec first_pass;    /* When the first of those did. */
    Usec first_voucher; /* The same, of those that vouch for this node's update. */
    bool carried;       /* One of those has been seen to run an application. */
} Probation;

/* For whom the list is made. */
typedef struct Onlooker {
    const Node *node;
    const Lock *lock;
    const char *lock_name;
    Id pool, expected_kernel, expected_update;
    Digests hosts;    /* The names of the nodes on which its pods' replacements are starting. */
    Usec drain_began; /* NEVER if it has yet to. */
    Usec now;
} Onlooker;

/* Also adds to `evicted` what `node` knows of evictions. */
void probation_add(Probation *probation, const Onlooker *onlooker, const Node *node, Digests *evicted);
/* Ends the list. It carries on from `earlier` how long each Node has been faulty. */
void probation_finish(Probation *probation, const Onlooker *onlooker, const Probation *earlier, Usec watched);
void probation_clear(Probation *probation);
