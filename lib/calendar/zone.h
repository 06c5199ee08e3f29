/* A time zone as a table of its offsets, so that using it needs no file and no global state. */
#pragma once

#include <time.h>

#include "base/usec.h"

/* The table covers the years 1970 to 2199. Outside them the nearest offset holds. */
#define ZONE_TIME_END (84006 * DAYS)

typedef struct ZonePeriod {
    Usec start, end; /* The last period's end is NEVER. */
    Usec offset;     /* The wall clock minus UTC. */
    char abbreviation[8];
} ZonePeriod;

typedef struct Zone {
    ZonePeriod *periods;
    size_t count;
} Zone;

/* Takes an IANA name, "Local", or "UTC", which needs no zone data. Any other zone borrows the TZ
 * variable for a few milliseconds, so no second thread may be running. */
[[nodiscard]] int zone_load(const char *name, Zone *ret, Error *err);
void zone_clear(Zone *zone);

const ZonePeriod *zone_period_at(const Zone *zone, Usec time);

/* A wall time is a time plus its zone's offset: every day of it has 24 hours. */
static inline Usec wall_midnight(Usec wall)
{
    return wall - (wall % DAYS + DAYS) % DAYS;
}

struct tm wall_parts(Usec wall);
