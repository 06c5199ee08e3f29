/* A span of wall time that recurs weekly or monthly. */
#pragma once

#include "calendar/days.h"

typedef struct Window {
    Weekdays days;  /* On which it starts. */
    unsigned weeks; /* Which of a month's such days: bits 0 to 4 from the first, bit 5 the last. 0: all. */
    Usec start;     /* From that day's midnight, and at most 24 hours. */
    Usec end;       /* From the same midnight, at most 7 days, and not included. */
} Window;

bool window_contains(const Window *window, Usec wall);
/* A later wall time, before which window_contains does not change. */
Usec window_next_edge(const Window *window, Usec wall);
