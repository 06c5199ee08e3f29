#include "calendar/window.h"

#include "calendar/zone.h"

static bool starts_on(const Window *window, Usec midnight)
{
    /* 1 January 1970 was a Thursday. */
    Usec weekday = (midnight / DAYS % 7 + 7 + 4) % 7;
    if (!(window->days & 1U << weekday))
        return false;
    if (!window->weeks)
        return true;
    struct tm date = wall_parts(midnight);
    bool last = wall_parts(midnight + 7 * DAYS).tm_mon != date.tm_mon;
    return window->weeks & (1U << (date.tm_mday - 1) / 7 | (last ? 1U << LAST_WEEK : 0));
}

bool window_contains(const Window *window, Usec wall)
{
    for (Usec day = wall_midnight(wall); day + window->end > wall; day -= DAYS)
        if (day + window->start <= wall && starts_on(window, day))
            return true;
    return false;
}

Usec window_next_edge(const Window *window, Usec wall)
{
    Usec day = wall_midnight(wall - window->end);
    while (day + window->end <= wall || !starts_on(window, day))
        day += DAYS;
    return day + (day + window->start > wall ? window->start : window->end);
}
