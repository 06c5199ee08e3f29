/* The time in which the API server could not be reached, which counts against no node. */
#pragma once

#include "cycle/clock.h"
#include "cycle/limits.h"

/* Starts zeroed. */
typedef struct Outages {
    bool unanswered; /* The last request was. */
    bool ongoing;
    Usec total;
    Usec since_verdict_began;

    LocalTime settled; /* Kubelets and agents have caught up by then. */

    Usec current;
    LocalTime counted;
    Usec verdict_began;
} Outages;

static inline void outages_advance(Outages *outages, LocalTime now, Usec verdict_began)
{
    Usec more = outages->ongoing ? time_between(outages->counted, now) : 0;
    /* An agent that starts during an outage learns of its verdict only afterwards. */
    if (outages->verdict_began != verdict_began && (outages->verdict_began || !outages->ongoing))
        outages->since_verdict_began = 0;
    outages->total += more;
    outages->since_verdict_began += more;
    outages->current = outages->ongoing ? outages->current + more : 0;
    LocalTime settled = time_plus(now, usec_min(outages->current, CAUGHT_UP_WITHIN));
    outages->settled = is_before(outages->settled, settled) ? settled : outages->settled;
    outages->ongoing = outages->unanswered;
    outages->counted = now;
    outages->verdict_began = verdict_began;
}
