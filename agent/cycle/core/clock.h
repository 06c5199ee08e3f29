/* The cycle's two clocks. The API server's time is a plain Usec, as the records store it. */
#pragma once

#include "base/usec.h"

/* What the driver says the time is. */
typedef struct Instant {
    Usec local;   /* Since the machine booted, and above 0. */
    Usec cluster; /* The API server's time. */
} Instant;

/* On this machine's monotonic clock. It means nothing to another process, so it is never stored. */
typedef struct LocalTime {
    Usec since_start;
} LocalTime;

/* Before anything that has happened. */
#define LONG_AGO ((LocalTime){0})

static inline LocalTime time_plus(LocalTime time, Usec duration)
{
    return (LocalTime){time.since_start + duration};
}

static inline Usec time_between(LocalTime earlier, LocalTime later)
{
    return later.since_start - earlier.since_start;
}

static inline bool is_before(LocalTime time, LocalTime other)
{
    return time.since_start < other.since_start;
}

/* How long something has lasted. Zeroing it stops it. */
typedef struct Stopwatch {
    bool running;
    LocalTime started;
} Stopwatch;

/* Starts it unless it runs, and gives its reading. */
static inline Usec stopwatch_run(Stopwatch *watch, LocalTime now)
{
    if (!watch->running)
        *watch = (Stopwatch){true, now};
    return time_between(watch->started, now);
}

/* SplitMix64, so that a seed repeats a run. */
static inline Usec draw_below(uint64_t *random, Usec limit)
{
    uint64_t bits = *random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return limit > 0 ? (Usec)((bits ^ (bits >> 31)) % (uint64_t)limit) : 0;
}
