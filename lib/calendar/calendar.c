#include "calendar/calendar.h"

#include "base/text.h"
#include "calendar/freeze.h"
#include "calendar/zone.h"

/* What recurs has done so by then, even if daylight saving skips it once. */
#define WEEKLY_HORIZON (16 * DAYS)
#define MONTHLY_HORIZON (370 * DAYS)
#define YEARLY_HORIZON (9 * 366 * DAYS)
/* More than any zone's offset. */
#define OFFSET_MAX DAYS

struct Calendar {
    Zone zone;
    Window windows[CALENDAR_WINDOWS_MAX];
    size_t window_count;
    Usec window_horizon;
    Freeze freezes[CALENDAR_FREEZES_MAX];
    size_t freeze_count;
    Usec freeze_horizon;
    Usec dated_freezes_end;
};

/* The windows together, or the freezes together, as a function of wall time. */
typedef struct Layer {
    bool (*contains)(const Calendar *calendar, Usec wall);
    Usec (*next_edge)(const Calendar *calendar, Usec wall);
} Layer;

int calendar_new(const char *zone, Calendar **ret, Error *err)
{
    CLEANUP(calendar_free) Calendar *calendar = xcalloc(1, sizeof(*calendar));
    if (zone_load(zone, &calendar->zone, err) < 0)
        return err->code;
    *ret = TAKE(calendar);
    return 0;
}

void calendar_free(Calendar *calendar)
{
    if (!calendar)
        return;
    zone_clear(&calendar->zone);
    free(calendar);
}

static int add_window(Calendar *calendar, Window window, Error *err)
{
    if (calendar->window_count == CALENDAR_WINDOWS_MAX)
        return error_set(err, -E2BIG, "there are more than %d windows", CALENDAR_WINDOWS_MAX);
    calendar->windows[calendar->window_count++] = window;
    calendar->window_horizon =
        usec_max(calendar->window_horizon, window.weeks ? MONTHLY_HORIZON : WEEKLY_HORIZON);
    return 0;
}

int calendar_add_window(Calendar *calendar, const char *text, Error *err)
{
    Window window;
    if (window_parse(text, &window, err) < 0)
        return err->code;
    return add_window(calendar, window, err);
}

int calendar_add_daily(Calendar *calendar, Weekdays days, Usec start, Usec end, Error *err)
{
    ASSERT(days & EVERY_DAY);
    start %= DAYS;
    if (start == end)
        return error_set(err, -EINVAL, "the window ends when it starts");
    /* An end at midnight would otherwise open each of the days for its first second. */
    end = end == 0 ? DAYS : usec_min(end + SECONDS, DAYS);
    if (start < end)
        return add_window(calendar, (Window){.days = days, .start = start, .end = end}, err);
    if (add_window(calendar, (Window){.days = days, .end = end}, err) < 0)
        return err->code;
    return add_window(calendar, (Window){.days = days, .start = start, .end = DAYS}, err);
}

int calendar_add_freeze(Calendar *calendar, const char *text, Error *err)
{
    Freeze freeze;
    if (freeze_parse(text, &freeze, err) < 0)
        return err->code;
    if (calendar->freeze_count == CALENDAR_FREEZES_MAX)
        return error_set(err, -E2BIG, "there are more than %d freezes", CALENDAR_FREEZES_MAX);
    calendar->freezes[calendar->freeze_count++] = freeze;
    if (freeze.yearly)
        calendar->freeze_horizon = YEARLY_HORIZON;
    else
        calendar->dated_freezes_end = usec_max(calendar->dated_freezes_end, freeze.end + OFFSET_MAX);
    return 0;
}

static bool windows_contain(const Calendar *calendar, Usec wall)
{
    FOR_EACH (window, calendar->windows, calendar->window_count)
        if (window_contains(window, wall))
            return true;
    return calendar->window_count == 0;
}

static Usec windows_next_edge(const Calendar *calendar, Usec wall)
{
    Usec edge = NEVER;
    FOR_EACH (window, calendar->windows, calendar->window_count)
        edge = usec_min(edge, window_next_edge(window, wall));
    return edge;
}

static bool freezes_contain(const Calendar *calendar, Usec wall)
{
    FOR_EACH (freeze, calendar->freezes, calendar->freeze_count)
        if (freeze_contains(freeze, wall))
            return true;
    return false;
}

static Usec freezes_next_edge(const Calendar *calendar, Usec wall)
{
    Usec edge = NEVER;
    FOR_EACH (freeze, calendar->freezes, calendar->freeze_count)
        edge = usec_min(edge, freeze_next_edge(freeze, wall));
    return edge;
}

static Usec wall_time(const Calendar *calendar, Usec time)
{
    return time + zone_period_at(&calendar->zone, time)->offset;
}

/* A layer can only change at one of its edges, or when the wall clock jumps. */
static Usec layer_next_change(const Calendar *calendar, Layer layer, Usec time, Usec limit)
{
    bool before = layer.contains(calendar, wall_time(calendar, time));
    for (;;) {
        const ZonePeriod *period = zone_period_at(&calendar->zone, time);
        Usec edge = layer.next_edge(calendar, time + period->offset);
        time = usec_min(edge == NEVER ? NEVER : edge - period->offset, period->end);
        if (time > limit)
            return NEVER;
        if (layer.contains(calendar, wall_time(calendar, time)) != before)
            return time;
    }
}

static Usec windows_next_change(const Calendar *calendar, Usec time)
{
    return layer_next_change(calendar, (Layer){windows_contain, windows_next_edge}, time,
                             time + calendar->window_horizon);
}

static Usec freezes_next_change(const Calendar *calendar, Usec time)
{
    return layer_next_change(calendar, (Layer){freezes_contain, freezes_next_edge}, time,
                             usec_max(time, calendar->dated_freezes_end) + calendar->freeze_horizon);
}

bool calendar_is_frozen(const Calendar *calendar, Usec time)
{
    return freezes_contain(calendar, wall_time(calendar, time));
}

bool calendar_is_open(const Calendar *calendar, Usec time)
{
    return windows_contain(calendar, wall_time(calendar, time)) && !calendar_is_frozen(calendar, time);
}

Usec calendar_next_change(const Calendar *calendar, Usec time)
{
    if (calendar_is_open(calendar, time))
        return usec_min(windows_next_change(calendar, time), freezes_next_change(calendar, time));
    /* Yearly freezes can cover every window, so the search needs an end. */
    while (time < ZONE_TIME_END) {
        time = calendar_is_frozen(calendar, time) ? freezes_next_change(calendar, time)
                                                  : windows_next_change(calendar, time);
        if (time != NEVER && calendar_is_open(calendar, time))
            return time;
    }
    return NEVER;
}

TimeText calendar_time_text(const Calendar *calendar, Usec time)
{
    TimeText out = {"never"};
    if (time == NEVER)
        return out;
    struct tm parts = wall_parts(wall_time(calendar, time));
    strftime(out.text, sizeof(out.text), parts.tm_sec ? "%a %F %T" : "%a %F %R", &parts);
    TEXT_FORMAT(out.text, "%s %s", out.text, zone_period_at(&calendar->zone, time)->abbreviation);
    return out;
}
