/* The rows of --health-check: which field of which objects says that they are healthy. */
#pragma once

#include "base/error.h"

/* With the built-in ones. */
#define HEALTH_CHECKS_MAX 32

typedef struct HealthCheck {
    const char *resource; /* The plural, and after a dot its group. */
    const char *path, *value;
    /* An object is out of use if `path` has this `state` and the field above has this `value`. Optional. */
    struct {
        const char *path, *state, *value;
    } resting;
    char *owned; /* What the strings of a user's row point into. */
} HealthCheck;

/* Starts zeroed. */
typedef struct HealthChecks {
    HealthCheck *rows;
    size_t count;
    bool off; /* The built-in ones are. */
} HealthChecks;

/* Takes RESOURCE:PATH=VALUE, or "off". */
[[nodiscard]] int health_checks_add(HealthChecks *checks, const char *text, Error *err);
/* Adds the built-in ones, unless they are off. */
void health_checks_finish(HealthChecks *checks);
void health_checks_clear(HealthChecks *checks);
