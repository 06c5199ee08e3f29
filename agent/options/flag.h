/* What a flag is, and where its value goes. */
#pragma once

#include "calendar/calendar.h"
#include "options/settings.h"
#include "prometheus/prometheus.h"

#define HIDDEN "(hidden)"

/* Where flags are parsed to: the settings, and what only several flags together make a setting of. */
typedef struct Draft {
    Settings settings;
    Prometheus prometheus;
    Weekdays days;
    Usec start_time, end_time;
    char *slack_hook_url, *slack_username, *slack_channel;
} Draft;

typedef struct Flag Flag;

typedef struct FlagType {
    const char *placeholder; /* For the value, in --help. NULL for a switch, which takes no next word. */
    /* Stores or adds one value. */
    int (*parse)(const Flag *flag, const char *text, void *field, Error *err);
    int (*check)(const char *text, Error *err); /* Runs before `parse`. Optional. */
    /* The value without its secrets, which the caller owns. NULL if the type has none. */
    char *(*hide)(const char *text);
    bool takes_empty; /* Otherwise an empty value is the same as none. */
    /* What the plugin parses in place of a value that is not published. It must lead nowhere. */
    const char *stand_in;
} FlagType;

typedef enum Repetition {
    ONCE,       /* The last value wins, and the variable's is the last. */
    BY_COMMAS,  /* Every value is a list, and all are joined. */
    BY_LINES,   /* Values add up, and the variable adds one a line. */
    WHOLE,      /* Values add up, and the variable adds one. */
    OVERRIDDEN, /* As BY_LINES, but the variable replaces the flags. */
} Repetition;

/* What an agent publishes of a value that is not the default. */
typedef enum Publicity {
    PRIVATE,   /* Only that it is set: it may hold a secret, or it differs on every node. */
    IF_ORIGIN, /* A URL that has no login, path or query. Any other is private. */
    PUBLIC,
} Publicity;

struct Flag {
    const char *name;
    const FlagType *type;
    size_t offset;        /* Of the field in Draft. */
    const char *fallback; /* The default, or NULL. */
    Publicity publicity;
    const char *help;
    const char *example; /* A good value, where the default is none or a poor one. */
    const char *section; /* The heading that starts at this flag. */
    Repetition repetition;
    int64_t least, most;        /* Of a number. A duration has only the first. */
    const char *const *choices; /* Ends with NULL. */
};
