/* Days of the week, and weeks of the month, as people write them. */
#pragma once

#include "base/text.h"
#include "calendar/words.h"

typedef struct DayList {
    Weekdays days;
    unsigned weeks; /* As in a Window. */
    unsigned first; /* The day that was named first. */
    Weekdays group; /* Those that a word like "weekends" named. */
} DayList;

/* Reads a list like "1st and 3rd sat" or "mon-wed, fri", which may be empty. In a list of nothing but days,
 * which `numbers` says this is, any of them may be a digit. */
[[nodiscard]] int day_list_read(Words *words, bool numbers, DayList *ret, Error *err);
/* Adds a spelling that day_list_read takes. */
void day_list_print(Weekdays days, unsigned weeks, Buffer *out);

/* From `first` on to `last`, each 0 for Sunday to 6. */
Weekdays weekdays_range(unsigned first, unsigned last);
/* Days with no weeks of the month: "mo", "Mondays", "1", "fri-mon", "sat and sun" or "weekdays". */
[[nodiscard]] int weekdays_parse(const char *text, Weekdays *ret, Error *err);
