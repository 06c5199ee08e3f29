/* What the cycle and its drain tell each other. */
#pragma once

#include "base/collections.h"
#include "base/usec.h"

/* Its times are the API server's. */
typedef struct DrainTerms {
    Usec cycle, cordoned_at;
    Usec needed_since; /* When the node began to need its reboot. */
    /* The nodes that took their slots earlier, and are not back. They may have evicted a pod because a
     * replica was Ready here, and so their own replicas do not count. */
    StrList ahead;
    Usec ahead_since; /* When the first of them did. */
} DrainTerms;

static inline void drain_terms_clear(DrainTerms *terms)
{
    strlist_clear(&terms->ahead);
}

typedef struct DrainReport {
    bool empty;               /* The pods have been listed, and none is left. */
    bool refused;             /* A budget, a failure or a pod that will not stop is in the way. */
    bool impossible;          /* A budget can never allow an eviction, so no pod is moved. */
    bool jobs;                /* Pods of --drain-wait-selector are running, so no pod is moved. */
    bool spares;              /* It waits on purpose, for those or for a replica. */
    bool slow;                /* `detail` names something that has held the drain up, and is worth telling. */
    int progress;             /* Grows whenever the drain gets further. */
    char detail[640];         /* What is left; empty until something is known. */
    char missing_rights[160]; /* The optional ones that were denied. */
} DrainReport;
