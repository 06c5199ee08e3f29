#include "base/clock.h"

#include <time.h>

#include "base/platform.h"

static Usec read_clock(clockid_t clock)
{
    struct timespec now;
    ASSERT(clock_gettime(clock, &now) == 0);
    return now.tv_sec * SECONDS + now.tv_nsec / 1000;
}

Usec clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

Usec clock_realtime(void)
{
    return read_clock(CLOCK_REALTIME);
}

Usec jittered(Usec delay)
{
    return delay - (Usec)(random_u64() % (uint64_t)(delay / 2 + 1));
}
