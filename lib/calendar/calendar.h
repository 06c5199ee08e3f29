/* When something is allowed: inside a window and outside every freeze. Both follow the wall clock of the
 * calendar's zone, so an hour that daylight saving skips is never open and one that it repeats is open
 * twice. Nothing here reads a clock. */
#pragma once

#include "calendar/spelling.h"
#include "calendar/times.h"

#define CALENDAR_WINDOWS_MAX 32
#define CALENDAR_FREEZES_MAX 128

typedef struct Calendar Calendar;

/* With no window, a calendar is open whenever it is not frozen. `zone` is as zone_load takes it. */
[[nodiscard]] int calendar_new(const char *zone, Calendar **ret, Error *err);
void calendar_free(Calendar *calendar);
DEFINE_CLEANUP(Calendar, calendar_free)

/* `text` is as window_parse takes it: "mon-fri 22:00-04:00". */
[[nodiscard]] int calendar_add_window(Calendar *calendar, const char *text, Error *err);
/* kured's window. It includes the second of `end`, and when it runs overnight, both its morning and its
 * evening are on `days`. */
[[nodiscard]] int calendar_add_daily(Calendar *calendar, Weekdays days, Usec start, Usec end, Error *err);
/* `text` is as freeze_parse takes it: "2026-12-20..2027-01-05". */
[[nodiscard]] int calendar_add_freeze(Calendar *calendar, const char *text, Error *err);

bool calendar_is_open(const Calendar *calendar, Usec time);
bool calendar_is_frozen(const Calendar *calendar, Usec time);
/* The first later time at which calendar_is_open differs, or NEVER. */
Usec calendar_next_change(const Calendar *calendar, Usec time);

/* "Sat 2026-01-03 22:00 CET", with seconds if there are any, or "never". */
TimeText calendar_time_text(const Calendar *calendar, Usec time);
