/* Deadlines, and the random delays that keep a fleet from acting all at once. */
#include <math.h>

#include "cycle/state.h"

/* A DaemonSet reports no size only while it is new, and the first holder will tell. */
#define CROWD_UNTIL_KNOWN 50

bool local_time_reached(Cycle *c, Usec time)
{
    if (c->now.local >= time)
        return true;
    c->step.wake_at = usec_min(c->step.wake_at, time);
    return false;
}

bool cluster_time_reached(Cycle *c, Usec time)
{
    return time != NEVER && local_time_reached(c, time - c->now.cluster + c->now.local);
}

Usec stage_reached(Cycle *c, Usec *stage)
{
    if (!*stage)
        *stage = c->now.local;
    return *stage;
}

/* SplitMix64. */
Usec random_below(Cycle *c, Usec limit)
{
    uint64_t bits = c->random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return limit > 0 ? (Usec)((bits ^ (bits >> 31)) % (uint64_t)limit) : 0;
}

int crowd_size(const Cycle *c)
{
    return c->fleet_size ? c->fleet_size : CROWD_UNTIL_KNOWN;
}

Usec skewed_delay(Cycle *c, Usec lead)
{
    double uniform = (double)random_below(c, INT32_MAX) / INT32_MAX;
    return (Usec)((double)lead * log(1 + uniform * crowd_size(c)));
}
