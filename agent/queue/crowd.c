#include "queue/crowd.h"

#include <math.h>

/* A DaemonSet reports no size only while it is new, and the first holder will tell. */
#define CROWD_UNTIL_KNOWN 50

int crowd_size(const Facts *facts)
{
    return facts->fleet_size ? facts->fleet_size : CROWD_UNTIL_KNOWN;
}

Usec skewed_delay(const Facts *facts, uint64_t *random, Usec lead)
{
    double uniform = (double)draw_below(random, INT32_MAX) / INT32_MAX;
    return (Usec)((double)lead * log(1 + uniform * crowd_size(facts)));
}
