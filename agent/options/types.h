/* The kinds of value that flags take. The comments name the field that each fills. */
#pragma once

#include "options/flag.h"

extern const FlagType SWITCH;          /* bool */
extern const FlagType NUMBER;          /* int */
extern const FlagType DURATION;        /* Usec */
extern const FlagType DURATION_OR_OFF; /* Usec, which may be 0 whatever the least is. */
extern const FlagType CHOICE;          /* An enum: the index in `choices`. */
extern const FlagType PRESET;          /* SentinelPreset */
extern const FlagType SHARE;           /* Share */
extern const FlagType CONCURRENCY;     /* Share */

/* char *, or for a flag that repeats, StrList. */
extern const FlagType TEXT, FILE_PATH, OBJECT_NAME, NAMESPACE, POOL, LABEL_KEY, TAINT_KEY, ANNOTATION_KEY,
    CLUSTER_NAME, SELECTOR, QUERY, SILENCE, TEMPLATE, WEB_URL, HEADER;

extern const FlagType QUERY_OR_OFF; /* char *, which stays NULL for "off". */
extern const FlagType COMMAND;      /* StrList */
extern const FlagType HOOK;         /* Hook */
extern const FlagType HEALTH_CHECK; /* HealthChecks */
extern const FlagType LABELS;       /* StrMap */
extern const FlagType ALERT_FILTER; /* AlertFilter * */
extern const FlagType NOTIFY_URL;   /* NotifyTargets * */

extern const FlagType WEEKDAYS;    /* Weekdays */
extern const FlagType TIME_OF_DAY; /* Usec */
/* Calendar *. The zone makes it, and the others add to it. */
extern const FlagType TIME_ZONE, WINDOW, FREEZE;

/* Go's spellings: 1 for true, 0 for false, -1 for neither. */
int switch_value(const char *text);
/* A copy without the white space and the quotes around it, which survive in YAML where a shell would have
 * eaten them. The caller owns it. */
char *unquoted(const char *text);
