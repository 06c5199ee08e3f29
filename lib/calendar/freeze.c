#include "calendar/freeze.h"

#include "base/text.h"
#include "calendar/zone.h"

/* It has every date that any year has. */
#define LEAP_YEAR 1972

typedef struct Date {
    Usec wall;
    bool yearly, has_time;
} Date;

static int parse_date(char *text, Date *ret, Error *err)
{
    text = text_trim(text);
    Date date = {.yearly = strcspn(text, "-") == strlen("12"), .has_time = strchr(text, ':')};
    CLEAR(buffer_clear) Buffer full = {0};
    if (date.yearly)
        buffer_printf(&full, "%d-", LEAP_YEAR);
    buffer_printf(&full, "%s%s:00Z", text, date.has_time ? "" : "T00:00");
    if (time_parse(full.data, &date.wall, err) < 0)
        return error_set(err, -EINVAL, "\"%s\" is not a date (YYYY-MM-DD or MM-DD, then THH:MM if needed)",
                         text);
    if (date.wall < 0 || date.wall >= ZONE_TIME_END)
        return error_set(err, -ERANGE, "\"%s\" is outside the years 1970 to 2199", text);
    *ret = date;
    return 0;
}

int freeze_parse(const char *text, Freeze *ret, Error *err)
{
    CLEANUP(free) char *copy = xstrdup(text);
    char *dots = strstr(copy, "..");
    if (dots)
        *dots = '\0';
    Date from, to;
    if (parse_date(copy, &from, err) < 0 || parse_date(dots ? dots + 2 : copy, &to, err) < 0)
        return err->code;
    if (from.yearly != to.yearly)
        return error_set(err, -EINVAL, "\"%s\" has a year at one end only", text);

    Freeze freeze = {.yearly = from.yearly, .start = from.wall, .end = to.wall + (to.has_time ? 0 : DAYS)};
    if (freeze.yearly ? to.has_time && freeze.end == freeze.start : freeze.end <= freeze.start)
        return error_set(err, -EINVAL, "\"%s\" does not end after it starts", text);
    *ret = freeze;
    return 0;
}

/* The same date and time in another year, where 29 February may be no more than the start of March. */
static Usec in_year(Usec wall, int year)
{
    struct tm date = wall_parts(wall_midnight(wall));
    int month = date.tm_mon;
    date.tm_year = year - 1900;
    Usec midnight = timegm(&date) * SECONDS;
    return date.tm_mon == month ? midnight + wall - wall_midnight(wall) : midnight;
}

bool freeze_contains(const Freeze *freeze, Usec wall)
{
    if (freeze->yearly)
        wall = in_year(wall, LEAP_YEAR);
    if (freeze->start < freeze->end)
        return wall >= freeze->start && wall < freeze->end;
    return wall >= freeze->start || wall < freeze->end;
}

static Usec next_occurrence(const Freeze *freeze, Usec edge, Usec wall)
{
    if (!freeze->yearly)
        return edge > wall ? edge : NEVER;
    int year = wall_parts(wall).tm_year + 1900;
    return in_year(edge, in_year(edge, year) > wall ? year : year + 1);
}

Usec freeze_next_edge(const Freeze *freeze, Usec wall)
{
    return usec_min(next_occurrence(freeze, freeze->start, wall), next_occurrence(freeze, freeze->end, wall));
}
