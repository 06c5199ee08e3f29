/* What the cycle and its drain tell each other. */
#pragma once

#include "cycle/core/outages.h"
#include "records/history.h"

/* The slot of another node. */
typedef struct OtherSlot {
    char *node;
    Usec created;
    /* It was taken earlier. That node may have evicted a pod because a replica was Ready here, and so its own
     * replicas do not count. */
    bool ahead;
} OtherSlot;

/* Its times are the API server's. */
typedef struct DrainTerms {
    Usec cycle, cordoned_at;
    Usec needed_since; /* When the node began to need its reboot. */
    StrMap labels;     /* The Node's. */
    OtherSlot *others; /* The oldest first. */
    size_t other_count;
    Outages outages;
    Instant now; /* When the terms were taken. */
} DrainTerms;

/* When a timeout that began at `since` ends, given the outages so far. */
static inline Usec drain_timeout_end(const DrainTerms *terms, Usec since, Usec timeout)
{
    return since + timeout + outages_since_cluster_time(&terms->outages, terms->now, since);
}

static inline void drain_terms_clear(DrainTerms *terms)
{
    FOR_EACH (slot, terms->others, terms->other_count)
        free(slot->node);
    free(terms->others);
    strmap_clear(&terms->labels);
}

typedef struct DrainReport {
    bool empty;         /* The pods have been listed, and none is left. */
    bool refused;       /* A budget, a failure or a pod that will not stop is in the way. */
    bool impossible;    /* It cannot finish as things stand, so no pod is moved. */
    bool replica_stuck; /* The cause is a replica that does not start, and no budget. */
    Usec patience;      /* How long a budget is waited out, since an operator might lift it. */
    bool jobs;          /* Pods of --drain-wait-selector are running, so no pod is moved. */
    bool spares;        /* It waits on purpose, for those or for a replica. */
    bool tool_pod;      /* Another tool's pod is at work on the node. It is not evicted. */
    bool slow;          /* `detail` names something that has held the drain up, and is worth telling. */
    int progress;       /* Grows whenever the drain gets further. */
    int unanswered;     /* How many of its requests have been. */
    char detail[640];   /* What is left; empty until something is known. */
    Digest broken[BROKEN_REPLICAS_MAX]; /* Replicas that were so before the rollout. The rest is 0. */
} DrainReport;
