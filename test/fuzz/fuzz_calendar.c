/* A time, then a window or a freeze on each line. The next change must be the first that a probe finds. */
#include "fuzz.h"

#include "calendar/calendar.h"
#include "calendar/zone.h"

#define PROBES 64

static void fuzz(char *text)
{
    Error err;
    Usec time;
    if (time_parse(strsep(&text, "\n"), &time, &err) < 0 || time < 0 || time >= ZONE_TIME_END / 2)
        return;
    /* Santiago's clock jumps at midnight. Loading a zone is slow, so most inputs get none. */
    CLEANUP(calendar_free) Calendar *calendar = NULL;
    ASSERT(calendar_new(time / SECONDS % 16 == 0 ? "America/Santiago" : "UTC", &calendar, &err) == 0);
    CLEAR(strlist_clear) StrList lines = fuzz_lines(text);
    FOR_EACH (line, lines.items, lines.count)
        if (calendar_add_window(calendar, *line, &err) < 0 && calendar_add_freeze(calendar, *line, &err) < 0)
            ASSERT(is_clean_line(err.text));

    bool open = calendar_is_open(calendar, time);
    Usec change = calendar_next_change(calendar, time);
    ASSERT(change > time && (change == NEVER || calendar_is_open(calendar, change) != open));
    Usec last = change == NEVER ? time + 3001 * DAYS : change - 1;
    for (int i = 0; i < PROBES; i++)
        ASSERT(calendar_is_open(calendar, last - (last - time) / (PROBES - 1) * i) == open);
    ASSERT(is_clean_line(calendar_time_text(calendar, change).text));
}
