/* The time in which the API server could not be reached. It counts against no node, in any timeout. */
#pragma once

#include "cycle/core/clock.h"

/* Older ones are merged, which errs toward more time. */
#define OUTAGES_KEPT 16

typedef struct Outage {
    LocalTime ended; /* Or when it was last counted. */
    Usec length;
} Outage;

/* What this process has seen. Starts zeroed. */
typedef struct Outages {
    bool unanswered; /* The last request was. */
    bool ongoing;
    Usec total;
    LocalTime settled; /* Kubelets and agents have caught up by then. */

    Outage kept[OUTAGES_KEPT]; /* The oldest first. */
    size_t count;
} Outages;

void outages_advance(Outages *outages, LocalTime now);
/* How long the one that is ongoing has lasted. */
Usec outages_current(const Outages *outages);
/* How much of the time since then they have taken. */
Usec outages_since(const Outages *outages, LocalTime time);
/* The same, since a time of the API server's. */
Usec outages_since_cluster_time(const Outages *outages, Instant now, Usec time);
