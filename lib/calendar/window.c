#include "calendar/window.h"

#include <ctype.h>

#include "base/text.h"
#include "calendar/zone.h"

#define LAST_WEEK 5
#define SEPARATORS " \t,"

/* -1 if the first `length` characters name no day. */
static int find_weekday(const char *text, size_t length)
{
    static const char *const NAMES[] = {"sunday",   "monday", "tuesday", "wednesday",
                                        "thursday", "friday", "saturday"};
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (length == 1 && *text >= '0' && *text <= '6')
        return *text - '0';
    for (int day = 0; length >= 2 && day < 7; day++)
        if (strncasecmp(NAMES[day], text, length) == 0)
            return day;
    return -1;
}

int weekdays_parse(const char *text, Weekdays *ret, Error *err)
{
    const char *dash = strchrnul(text, '-');
    int first = find_weekday(text, (size_t)(dash - text));
    int last = *dash ? find_weekday(dash + 1, strlen(dash + 1)) : first;
    if (first < 0 || last < 0)
        return error_set(err, -EINVAL, "\"%s\" is not a day of the week or a range of days", text);
    *ret = 1U << last;
    for (int day = first; day != last; day = (day + 1) % 7)
        *ret |= 1U << day;
    return 0;
}

/* Reads from `fewest` to two digits. */
static bool read_digits(const char **cursor, int fewest, int *ret)
{
    int count = 0;
    for (*ret = 0; count < 2 && isdigit((unsigned char)**cursor); count++)
        *ret = *ret * 10 + *(*cursor)++ - '0';
    return count >= fewest;
}

static bool read_time_of_day(const char *cursor, Usec *ret)
{
    int hours, rest[2] = {0};
    if (!read_digits(&cursor, 1, &hours))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(rest) && *cursor == ':'; i++) {
        cursor++;
        if (!read_digits(&cursor, 2, &rest[i]) || rest[i] > 59)
            return false;
    }
    cursor += strspn(cursor, " ");
    if (*cursor) {
        bool afternoon = strcasecmp(cursor, "pm") == 0;
        if (hours > 12 || (!afternoon && strcasecmp(cursor, "am") != 0))
            return false;
        hours = hours % 12 + (afternoon ? 12 : 0);
    }
    *ret = hours * HOURS + rest[0] * MINUTES + rest[1] * SECONDS;
    return *ret <= DAYS;
}

int time_of_day_parse(const char *text, Usec *ret, Error *err)
{
    Usec time;
    if (!read_time_of_day(text, &time))
        return error_set(err, -EINVAL, "\"%s\" is not a time of day", text);
    *ret = time;
    return 0;
}

static int find_week(const char *word)
{
    static const char *const NAMES[][2] = {
        {"1st", "first"},  {"2nd", "second"}, {"3rd", "third"},
        {"4th", "fourth"}, {"5th", "fifth"},  [LAST_WEEK] = {"last", "last"},
    };
    for (int week = 0; week <= LAST_WEEK; week++)
        if (strcasecmp(word, NAMES[week][0]) == 0 || strcasecmp(word, NAMES[week][1]) == 0)
            return week;
    return -1;
}

static int parse_edge(const char *text, Usec *ret, Error *err)
{
    if (time_of_day_parse(text, ret, err) < 0)
        return err->code;
    /* "1-5" could as well mean Monday to Friday. */
    if (!strpbrk(text, ":mM"))
        return error_set(err, -EINVAL, "\"%s\" needs its minutes, or am or pm", text);
    return 0;
}

/* In "1:00-3:00pm" the first may well be meant as pm too. */
static bool leaves_half_of_day_open(const char *edge, const char *other_edge)
{
    long hours = strtol(edge, NULL, 10);
    return strpbrk(other_edge, "mM") && !strpbrk(edge, "mM") && edge[0] != '0' && hours <= 12;
}

static int parse_hours(const char *text, Window *window, Error *err)
{
    CLEANUP(free) char *copy = xstrdup(text);
    char *dash = strchr(copy, '-');
    if (!dash)
        return error_set(err, -EINVAL, "\"%s\" is not a range of times", text);
    *dash = '\0';
    const char *from = text_trim(copy), *to = text_trim(dash + 1);
    if (parse_edge(from, &window->start, err) < 0 || parse_edge(to, &window->end, err) < 0)
        return err->code;
    if (leaves_half_of_day_open(from, to) || leaves_half_of_day_open(to, from))
        return error_set(err, -EINVAL, "\"%s\" needs am or pm at both ends, or at neither", text);
    if (window->start == DAYS)
        return error_set(err, -EINVAL, "a window cannot start at 24:00: use 00:00 of the next day");
    if (window->start == window->end)
        return error_set(err, -EINVAL, "\"%s\" ends when it starts", text);
    if (window->end < window->start)
        window->end += DAYS;
    return 0;
}

int window_parse(const char *text, Window *ret, Error *err)
{
    Window window = {.end = DAYS};
    const char *cursor = text + strspn(text, SEPARATORS);
    if (!*cursor)
        return error_set(err, -EINVAL, "a window needs days or times");

    for (; *cursor; cursor += strspn(cursor, SEPARATORS)) {
        CLEANUP(free) char *word = xstrndup(cursor, strcspn(cursor, SEPARATORS));
        int week = find_week(word);
        Weekdays days;
        if (week >= 0 && window.days)
            return error_set(err, -EINVAL, "\"%s\" must come before the days, or start another window", word);
        if (week >= 0)
            window.weeks |= 1U << week;
        else if (isdigit((unsigned char)*word))
            break;
        else if (weekdays_parse(word, &days, err) < 0)
            return err->code;
        else
            window.days |= days;
        cursor += strlen(word);
    }
    if (window.weeks && !window.days)
        return error_set(err, -EINVAL, "\"%s\" names no day of the week", text);
    if (*cursor && parse_hours(cursor, &window, err) < 0)
        return err->code;
    if (!window.days)
        window.days = EVERY_DAY;
    *ret = window;
    return 0;
}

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
    Usec day = wall_midnight(wall) - DAYS;
    while (day + window->end <= wall || !starts_on(window, day))
        day += DAYS;
    return day + (day + window->start > wall ? window->start : window->end);
}
