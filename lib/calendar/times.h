/* Times of day as people write them, and what they can mean at the two ends of a range. */
#pragma once

#include "calendar/words.h"

/* What one time can mean, as the time since midnight. */
typedef struct TimeChoices {
    Usec times[2];
    size_t count;
} TimeChoices;

/* "15", "15:04", "15:04:05", "1504", "3pm", "3:30 p.m.", "noon" or "24:00", as the time since midnight.
 * "midnight" is 24:00. */
[[nodiscard]] int time_of_day_parse(const char *text, Usec *ret, Error *err);

/* "midnight" and "12am": after the name of a day, people use both for its start and for its end. */
bool time_is_either_midnight(const Word *time);
/* Both halves of the day, if `time` names neither and `other`, the range's other end, suggests a 12-hour
 * clock. */
TimeChoices time_choices(const Word *time, const Word *other);
/* Drops a choice that custom rules out within one day or night: "2-5am" starts at 2am, and "10pm-4" ends at
 * 4am. */
void time_choices_narrow(const Word *from, const Word *to, TimeChoices *starts, TimeChoices *ends);
