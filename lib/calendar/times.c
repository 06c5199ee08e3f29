#include "calendar/times.h"

#define HALF_DAY (12 * HOURS)

int time_of_day_parse(const char *text, Usec *ret, Error *err)
{
    CLEANUP(free) char *simple = words_simplify(text);
    Words words = words_start(simple);
    Usec time = words.word.time;
    if (!words_take(&words, WORD_TIME) || words.word.kind != WORD_END || words.monthly || words.every)
        return error_set(err, -EINVAL, "\"%s\" is not a time of day", text);
    *ret = time;
    return 0;
}

bool time_is_either_midnight(const Word *time)
{
    return time->form == TIME_MIDNIGHT || (time->form == TIME_AM_PM && time->time == 0);
}

static bool is_padded(const Word *time)
{
    return time->text[0] == '0';
}

/* Whether am or pm could follow it. */
static bool lacks_half(const Word *time)
{
    return time->form <= TIME_COLON && time->time >= HOURS && time->time < HALF_DAY + HOURS;
}

static bool is_plain_hour(const Word *time)
{
    return time->form == TIME_HOUR && lacks_half(time) && !is_padded(time);
}

TimeChoices time_choices(const Word *time, const Word *other)
{
    bool twelve_hours = other->form >= TIME_AM_PM || is_plain_hour(other);
    /* "02:00" is of the 24-hour clock wherever it stands. */
    bool certain = time->form == TIME_COLON && is_padded(time);
    if (is_plain_hour(time) || (lacks_half(time) && twelve_hours && !certain))
        return (TimeChoices){{time->time % HALF_DAY, time->time % HALF_DAY + HALF_DAY}, 2};
    return (TimeChoices){{time->time}, 1};
}

void time_choices_narrow(const Word *from, const Word *to, TimeChoices *starts, TimeChoices *ends)
{
    if (starts->count == 2 && to->form == TIME_AM_PM) {
        Usec start = starts->times[to->time >= HALF_DAY];
        /* "02-5pm" and "12:00-4am" look as if they start on the 24-hour clock. */
        bool mixed = start != from->time && (is_padded(from) || (from->form == TIME_COLON && start < HOURS));
        if (start < to->time && !mixed)
            *starts = (TimeChoices){{start}, 1};
    } else if (starts->count == 1 && ends->count == 2 && from->time < DAYS) {
        if (ends->times[1] <= from->time && ends->times[0] >= HOURS)
            ends->count = 1;
    }
}
