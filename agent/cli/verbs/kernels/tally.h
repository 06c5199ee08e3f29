/* How each kernel has done, by what the Nodes and the lock have kept. No I/O. */
#pragma once

#include "records/lock.h"
#include "records/node.h"
#include "records/version_list.h"

typedef struct KernelRow {
    Id release;
    int running, expected;
    int passed, failed; /* Each node counts once, by its last cycle on this kernel. */
    Usec since;         /* The first pass of a node that still runs it and is Ready, or 0. */
    bool in_doubt;      /* A node is down for it, or looks bad on it. */
    Steering hold, approval;
} KernelRow;

/* Starts zeroed, but for the first two. */
typedef struct KernelTally {
    const Lock *lock;
    Usec now;
    KernelRow *rows; /* The newest first, once it is finished. */
    size_t count;
    int unknown; /* Nodes that need a reboot, and expect no known kernel. */
    VersionList held, approved;
} KernelTally;

void kernel_tally_add(KernelTally *tally, const Node *node);
void kernel_tally_finish(KernelTally *tally);
void kernel_tally_clear(KernelTally *tally);

/* Whether it passed at least `duration` ago, and nothing has spoken against it. */
bool kernel_has_been_good(const KernelTally *tally, const KernelRow *row, Usec duration);
