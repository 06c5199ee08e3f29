#include "calendar/zone.h"

#include <strings.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define LOCAL_ZONE_FILE "/etc/localtime"
#define ZONE_FILE_SIZE_MAX ((size_t)256 * 1024)
/* Since 1970 no zone has changed its offset and changed it back within so short a time. */
#define PROBE_STEP_SECONDS (5 * DAYS / SECONDS)

static void add_period(Zone *zone, Usec start, Usec offset, const char *abbreviation)
{
    if (zone->count > 0)
        zone->periods[zone->count - 1].end = start;
    ZonePeriod *period = ARRAY_APPEND(zone->periods, zone->count,
                                      (ZonePeriod){.start = start, .end = NEVER, .offset = offset});
    TEXT_COPY(period->abbreviation, abbreviation);
}

static struct tm local_parts(time_t seconds)
{
    struct tm parts;
    ASSERT(localtime_r(&seconds, &parts));
    return parts;
}

/* The first second after `before` that has another offset, given that `after` has one. */
static time_t bisect_change(time_t before, time_t after)
{
    long offset = local_parts(before).tm_gmtoff;
    while (after - before > 1) {
        time_t middle = before + (after - before) / 2;
        if (local_parts(middle).tm_gmtoff == offset)
            before = middle;
        else
            after = middle;
    }
    return after;
}

/* The C library reads the zone's file and its rules, but tells of changes only by example. */
static void probe(Zone *zone, const char *path)
{
    CLEANUP(free) char *earlier = xstrdup(getenv("TZ"));
    CLEANUP(free) char *variable = xasprintf(":%s", path);
    ASSERT(setenv("TZ", variable, true) == 0);
    tzset();

    struct tm current = local_parts(0);
    add_period(zone, 0, current.tm_gmtoff * SECONDS, current.tm_zone);
    for (time_t at = 0; at < ZONE_TIME_END / SECONDS;) {
        time_t next = at + PROBE_STEP_SECONDS;
        if (local_parts(next).tm_gmtoff != current.tm_gmtoff) {
            next = bisect_change(at, next);
            current = local_parts(next);
            add_period(zone, next * SECONDS, current.tm_gmtoff * SECONDS, current.tm_zone);
        }
        at = next;
    }

    ASSERT((earlier ? setenv("TZ", earlier, true) : unsetenv("TZ")) == 0);
    tzset();
}

/* The C library takes whatever it cannot read for UTC. */
static bool is_zone_file(const char *path)
{
    Error ignored;
    CLEAR(buffer_clear) Buffer contents = {0};
    return file_read(path, ZONE_FILE_SIZE_MAX, &contents, &ignored) >= 0 &&
           after_prefix(buffer_text(&contents), "TZif");
}

/* As in Go: the TZ variable, else the local zone's file, else UTC. */
static const char *local_zone(void)
{
    const char *variable = getenv("TZ");
    if (variable)
        return variable + (*variable == ':');
    return access(LOCAL_ZONE_FILE, F_OK) == 0 ? LOCAL_ZONE_FILE : "UTC";
}

int zone_load(const char *name, Zone *ret, Error *err)
{
    bool local = streq(name, "Local");
    if (local)
        name = local_zone();

    Zone zone = {0};
    if (is_empty(name) || strcasecmp(name, "UTC") == 0) {
        add_period(&zone, 0, 0, "UTC");
    } else {
        CLEANUP(free) char *path = local && *name == '/' ? xstrdup(name) : xasprintf(ZONE_FOLDER "/%s", name);
        if (strstr(name, "..") || !is_zone_file(path))
            return error_set(err, -ENOENT, "\"%s\" is not a time zone in " ZONE_FOLDER, name);
        probe(&zone, path);
    }
    *ret = zone;
    return 0;
}

void zone_clear(Zone *zone)
{
    free(zone->periods);
    *zone = (Zone){0};
}

const ZonePeriod *zone_period_at(const Zone *zone, Usec time)
{
    size_t low = 0, high = zone->count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (time < zone->periods[middle].end)
            high = middle;
        else
            low = middle + 1;
    }
    return &zone->periods[low];
}

struct tm wall_parts(Usec wall)
{
    struct tm parts;
    Usec midnight = wall_midnight(wall);
    time_t seconds = midnight / SECONDS + (wall - midnight) / SECONDS;
    ASSERT(gmtime_r(&seconds, &parts));
    return parts;
}
