#include "base/usec.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

Usec usec_doubled(Usec first, int times, Usec most)
{
    for (int i = 0; i < times && first > 0 && first < most; i++)
        first *= 2;
    return usec_min(first, most);
}

static int64_t read_unit_nanoseconds(const char **cursor)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } UNITS[] = {
        {"ns", 1},
        {"us", 1000},
        {"\u00b5s", 1000},
        {"\u03bcs", 1000},
        {"ms", 1000 * MILLISECONDS},
        {"s", 1000 * SECONDS},
        {"m", 1000 * MINUTES},
        {"h", 1000 * HOURS},
        {"d", 1000 * DAYS},
    };
    size_t length = strcspn(*cursor, "0123456789.");
    FOR_EACH (unit, UNITS, ARRAY_SIZE(UNITS))
        if (strlen(unit->name) == length && after_prefix(*cursor, unit->name)) {
            *cursor += length;
            return unit->nanoseconds;
        }
    return 0;
}

int duration_parse(const char *text, Usec *ret, Error *err)
{
    const char *cursor = text + (*text == '-' || *text == '+');
    if (streq(cursor, "0")) {
        *ret = 0;
        return 0;
    }

    __int128 total = 0;
    do {
        __int128 whole = 0, fraction = 0, scale = 1;
        bool has_digit = false;
        for (; isdigit((unsigned char)*cursor); cursor++, has_digit = true)
            if (whole <= INT64_MAX)
                whole = whole * 10 + (*cursor - '0');
        if (*cursor == '.')
            for (cursor++; isdigit((unsigned char)*cursor); cursor++, has_digit = true)
                if (scale <= INT64_MAX) {
                    fraction = fraction * 10 + (*cursor - '0');
                    scale *= 10;
                }
        int64_t unit = read_unit_nanoseconds(&cursor);
        if (!has_digit || unit == 0)
            return error_set(err, -EINVAL,
                             "\"%s\" is not a duration: each number needs a unit (ms, s, m, h or d)", text);
        total += whole * unit + fraction * unit / scale;
        if (total > INT64_MAX - 999)
            return error_set(err, -ERANGE, "\"%s\" is longer than 292 years", text);
    } while (*cursor);

    *ret = (Usec)((total + 999) / 1000) * (*text == '-' ? -1 : 1);
    return 0;
}

/* Writes ".25" for a quarter of a second, and nothing for none. */
static TimeText fraction_text(Usec microseconds)
{
    TimeText out;
    int length = snprintf(out.text, sizeof(out.text), ".%06" PRId64, microseconds);
    while (length > 0 && strchr("0.", out.text[length - 1]))
        out.text[--length] = '\0';
    return out;
}

TimeText duration_text(Usec duration)
{
    TimeText out = {0};
    Usec size = duration < 0 ? -duration : duration;
    if (duration < 0)
        out.text[0] = '-';
    if (size >= HOURS)
        TEXT_FORMAT(out.text, "%s%" PRId64 "h", out.text, size / HOURS);
    if (size % HOURS >= MINUTES)
        TEXT_FORMAT(out.text, "%s%" PRId64 "m", out.text, size % HOURS / MINUTES);
    if (size % MINUTES > 0 || size == 0)
        TEXT_FORMAT(out.text, "%s%" PRId64 "%ss", out.text, size % MINUTES / SECONDS,
                    fraction_text(size % SECONDS).text);
    return out;
}

/* Reads exactly `digits` digits, then one of the characters in `next` if that is not empty. */
static bool read_field(const char **cursor, int digits, const char *next, int *ret)
{
    int value = 0;
    for (int i = 0; i < digits; i++, (*cursor)++) {
        if (!isdigit((unsigned char)**cursor))
            return false;
        value = value * 10 + (**cursor - '0');
    }
    *ret = value;
    return !*next || (**cursor && strchr(next, *(*cursor)++));
}

static bool read_offset(const char *cursor, Usec *ret)
{
    *ret = 0;
    if (streq(cursor, "Z") || streq(cursor, "z"))
        return true;
    if (*cursor != '+' && *cursor != '-')
        return false;
    int sign = *cursor++ == '-' ? -1 : 1, hours, minutes;
    if (!read_field(&cursor, 2, ":", &hours) || !read_field(&cursor, 2, "", &minutes))
        return false;
    *ret = sign * (hours * HOURS + minutes * MINUTES);
    return !*cursor && hours < 24 && minutes < 60;
}

static bool read_time(const char *cursor, Usec *ret)
{
    struct tm given = {0};
    if (!read_field(&cursor, 4, "-", &given.tm_year) || !read_field(&cursor, 2, "-", &given.tm_mon) ||
        !read_field(&cursor, 2, "Tt ", &given.tm_mday) || !read_field(&cursor, 2, ":", &given.tm_hour) ||
        !read_field(&cursor, 2, ":", &given.tm_min) || !read_field(&cursor, 2, "", &given.tm_sec))
        return false;
    given.tm_year -= 1900;
    given.tm_mon -= 1;

    Usec fraction = 0, offset;
    if (*cursor == '.') {
        if (!isdigit((unsigned char)*++cursor))
            return false;
        for (Usec place = SECONDS / 10; isdigit((unsigned char)*cursor); cursor++, place /= 10)
            fraction += place * (*cursor - '0');
    }
    if (!read_offset(cursor, &offset))
        return false;

    /* timegm carries 30 February into March, which shows that it is no date. */
    struct tm normal = given;
    *ret = timegm(&normal) * SECONDS + fraction - offset;
    return normal.tm_mon == given.tm_mon && normal.tm_mday == given.tm_mday &&
           normal.tm_hour == given.tm_hour && normal.tm_min == given.tm_min;
}

int time_parse(const char *text, Usec *ret, Error *err)
{
    Usec time;
    if (!read_time(text, &time))
        return error_set(err, -EINVAL, "\"%s\" is not a time like 2026-01-02T03:04:05Z", text);
    *ret = time;
    return 0;
}

static Usec within_second(Usec time)
{
    return (time % SECONDS + SECONDS) % SECONDS;
}

static TimeText time_with_fraction(Usec time, const char *fraction)
{
    TimeText out;
    struct tm parts;
    time_t seconds = (time - within_second(time)) / SECONDS;
    gmtime_r(&seconds, &parts);
    TEXT_FORMAT(out.text, "%04d-%02d-%02dT%02d:%02d:%02d%sZ", parts.tm_year + 1900, parts.tm_mon + 1,
                parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, fraction);
    return out;
}

TimeText time_text(Usec time)
{
    return time_with_fraction(time, fraction_text(within_second(time)).text);
}

TimeText time_text_seconds(Usec time)
{
    return time_with_fraction(time, "");
}

TimeText time_text_micro(Usec time)
{
    TimeText fraction;
    TEXT_FORMAT(fraction.text, ".%06" PRId64, within_second(time));
    return time_with_fraction(time, fraction.text);
}
