/* Times and durations in microseconds, and their spellings. Nothing here reads a clock. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef int64_t Usec;

#define MILLISECONDS ((Usec)1000)
#define SECONDS (1000 * MILLISECONDS)
#define MINUTES (60 * SECONDS)
#define HOURS (60 * MINUTES)
#define DAYS (24 * HOURS)
#define NEVER INT64_MAX

/* Returned by value, so that a call can stand among printf's arguments. */
typedef struct TimeText {
    char text[48];
} TimeText;

static inline Usec usec_min(Usec a, Usec b)
{
    return a < b ? a : b;
}

static inline Usec usec_max(Usec a, Usec b)
{
    return a > b ? a : b;
}

/* `first`, doubled `times` times but no further than `most`. */
Usec usec_doubled(Usec first, int times, Usec most);

/* Go's syntax, such as "1h30m" or "-.5s", with "d" for 24 hours, up to 292 years. Parts of a microsecond
 * round away from zero. */
[[nodiscard]] int duration_parse(const char *text, Usec *ret, Error *err);
/* Go's syntax without its empty units: "1h30m", "1.5s", "0s". */
TimeText duration_text(Usec duration);

/* RFC 3339, with any fraction and offset, to time since the epoch. */
[[nodiscard]] int time_parse(const char *text, Usec *ret, Error *err);
/* RFC 3339 in UTC with the fraction's trailing zeros dropped, as Go writes it. */
TimeText time_text(Usec time);
/* In whole seconds, for people. */
TimeText time_text_seconds(Usec time);
/* With exactly six digits, as Kubernetes wants a MicroTime. */
TimeText time_text_micro(Usec time);
