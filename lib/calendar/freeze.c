#include "calendar/freeze.h"

#include "base/text.h"
#include "calendar/times.h"
#include "calendar/zone.h"

/* It has every date that any year has. */
#define LEAP_YEAR 1972
#define LEAP_YEAR_PREFIX "1972-"

typedef struct Date {
    Usec wall;
    bool yearly, has_time;
} Date;

static int refuse_date(const char *text, Error *err)
{
    return error_set(err, -EINVAL,
                     "\"%s\" is not a date or a range of dates (YYYY-MM-DD or MM-DD, then HH:MM if needed)",
                     text);
}

/* Reads a date, and its time if it has one. `text` is the whole freeze, for messages. */
static int read_date(Words *words, const char *text, Date *ret, Error *err)
{
    const char *start = words->word.text;
    Date date = {.yearly = strcspn(start, "-") == strlen("12")};
    size_t length = date.yearly ? strlen("12-24") : strlen("2026-12-24");
    if (strspn(start, "0123456789-") < length || strspn(start + length, "0123456789") > 0)
        return refuse_date(text, err);
    CLEANUP(free)
    char *full = xasprintf("%s%.*sT00:00:00Z", date.yearly ? LEAP_YEAR_PREFIX : "", (int)length, start);
    if (time_parse(full, &date.wall, err) < 0)
        return refuse_date(text, err);
    if (date.wall < 0 || date.wall >= ZONE_TIME_END)
        return error_set(err, -ERANGE, "\"%s\" is outside the years 1970 to 2199", text);

    words->word.length = (int)length + (start[length] == 't' && strspn(start + length + 1, "0123456789") > 0);
    words_next(words);
    Word time = words->word;
    date.has_time = words_take(words, WORD_TIME);
    /* Four digits may be a year, and "6" may be in the evening. */
    if (date.has_time && (time.form == TIME_HOUR || time.form == TIME_FOUR_DIGITS))
        return refuse_date(text, err);
    if (date.has_time && time_is_either_midnight(&time))
        return error_set(err, -EINVAL,
                         "\"%.*s\" on a date may mean \"00:00\" or \"24:00\": write the one that you mean",
                         time.length, time.text);
    date.wall += date.has_time ? time.time : 0;
    *ret = date;
    return 0;
}

int freeze_parse(const char *text, Freeze *ret, Error *err)
{
    CLEANUP(free) char *simple = words_simplify(text);
    Words words = words_start(simple);
    Date from;
    if (read_date(&words, text, &from, err) < 0)
        return err->code;
    Date to = from;
    if (words_take(&words, WORD_TO) && read_date(&words, text, &to, err) < 0)
        return err->code;
    if (words.word.kind != WORD_END || words.monthly)
        return refuse_date(text, err);
    if (from.yearly != to.yearly)
        return error_set(err, -EINVAL, "\"%s\" has a year at one end only", text);

    Freeze freeze = {.yearly = from.yearly, .start = from.wall, .end = to.wall + (to.has_time ? 0 : DAYS)};
    if (freeze.yearly ? to.has_time && freeze.end == freeze.start : freeze.end <= freeze.start)
        return error_set(err, -EINVAL, "\"%s\" does not end after it starts", text);
    *ret = freeze;
    return 0;
}

/* The same date and time in another year, where 29 February may be no more than the start of March. */
static Usec in_year(Usec wall, int year)
{
    struct tm date = wall_parts(wall_midnight(wall));
    int month = date.tm_mon;
    date.tm_year = year - 1900;
    Usec midnight = timegm(&date) * SECONDS;
    return date.tm_mon == month ? midnight + wall - wall_midnight(wall) : midnight;
}

bool freeze_contains(const Freeze *freeze, Usec wall)
{
    if (freeze->yearly)
        wall = in_year(wall, LEAP_YEAR);
    if (freeze->start < freeze->end)
        return wall >= freeze->start && wall < freeze->end;
    return wall >= freeze->start || wall < freeze->end;
}

static Usec next_occurrence(const Freeze *freeze, Usec edge, Usec wall)
{
    if (!freeze->yearly)
        return edge > wall ? edge : NEVER;
    int year = wall_parts(wall).tm_year + 1900;
    return in_year(edge, in_year(edge, year) > wall ? year : year + 1);
}

Usec freeze_next_edge(const Freeze *freeze, Usec wall)
{
    return usec_min(next_occurrence(freeze, freeze->start, wall), next_occurrence(freeze, freeze->end, wall));
}
