/* A span of wall time that recurs weekly or monthly, and how people write one. */
#pragma once

#include "base/usec.h"

/* Bit 0 is Sunday. */
typedef unsigned Weekdays;
#define EVERY_DAY 0x7fU

typedef struct Window {
    Weekdays days;  /* On which it starts. */
    unsigned weeks; /* Which of a month's such days: bits 0 to 4 from the first, bit 5 the last. 0: all. */
    Usec start;     /* From that day's midnight. */
    Usec end;       /* Likewise, and not included. Past 24 hours, it is on the next day. */
} Window;

/* One day ("mo", "Mon", "monday", "1") or a range of them ("mon-fri", "fri-mon"). */
[[nodiscard]] int weekdays_parse(const char *text, Weekdays *ret, Error *err);
/* "15", "15:04", "15:04:05", "3pm", "3:30 PM" or "24:00", as the time since midnight. */
[[nodiscard]] int time_of_day_parse(const char *text, Usec *ret, Error *err);
/* "[WEEKS] [DAYS] [FROM-TO]", such as "mon-fri 22:00-04:00", "sat,sun" or "2nd tue 1am-5am". */
[[nodiscard]] int window_parse(const char *text, Window *ret, Error *err);

bool window_contains(const Window *window, Usec wall);
/* A later wall time, before which window_contains does not change. */
Usec window_next_edge(const Window *window, Usec wall);
