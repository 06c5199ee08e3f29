/* Splits what people type for days and times into words. What the words mean together is decided elsewhere.
 */
#pragma once

#include "base/usec.h"

/* Bit 0 is Sunday. */
typedef unsigned Weekdays;
#define EVERY_DAY 0x7fU
#define WEEKEND 0x41U

extern const char DAY_NAMES[7][sizeof("wednesday")];

typedef enum WordKind {
    WORD_END,
    WORD_UNKNOWN,
    WORD_DAY,  /* Its value is 0 for Sunday to 6. */
    WORD_DAYS, /* "weekends". Its value is a Weekdays. */
    WORD_WEEK, /* "2nd". Its value is 0 for the first to LAST_WEEK. */
    WORD_TIME,
    WORD_ALL_DAY,
    WORD_TO,
    WORD_AND,
    /* The rest are skipped. */
    WORD_FILLER,
    WORD_BETWEEN,
    WORD_EVERY,
    WORD_MONTHLY,
} WordKind;

#define LAST_WEEK 5

typedef enum TimeForm {
    TIME_HOUR,        /* "2" */
    TIME_COLON,       /* "2:00" */
    TIME_FOUR_DIGITS, /* "0200" */
    /* The rest are of the 12-hour clock. */
    TIME_AM_PM,
    TIME_NOON,
    TIME_MIDNIGHT, /* Its time is 24 hours. */
} TimeForm;

typedef struct Word {
    WordKind kind;
    const char *text;
    int length;
    unsigned value;
    Usec time; /* Since midnight. */
    TimeForm form;
} Word;

/* A copy can look ahead without moving the original. */
typedef struct Words {
    Word word;           /* The next to be used. */
    bool every, monthly; /* Whether "every", or the like of "of the month", has been skipped. */
    bool between;        /* The next "and" means "to". */
} Words;

/* In lower case, with one space for each run of blanks and commas, and a hyphen for each dash. The caller
 * owns the result. */
char *words_simplify(const char *text);
/* `text` is simplified, and outlives the result. */
Words words_start(const char *text);
void words_next(Words *words);
/* Moves on if the word is of this kind. */
bool words_take(Words *words, WordKind kind);
WordKind words_peek(const Words *words);
