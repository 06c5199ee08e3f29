/* Health: whether a node came out of its last reboot in working order. It is part of the history. */
#pragma once

#include "records/record.h"

typedef enum HealthVerdict {
    HEALTH_NONE,
    HEALTH_PENDING,
    HEALTH_PASSED,
    HEALTH_FAILED,
    HEALTH_RECOVERED, /* It had failed. */
    HEALTH_ACCEPTED,  /* It had failed, and an operator has taken it as it is. */
} HealthVerdict;

typedef struct Health {
    HealthVerdict verdict;
    char cause[400];   /* Of the failure. A pending verdict has one if the verify hook passed too late. */
    Usec cycle;        /* The one that is judged. */
    Usec since;        /* The start of the wait for the verify hook, and then for the pods. */
    Usec expires;      /* With the cycle's TTL, or 0. */
    Usec needed_since; /* When the node began to need this reboot. 0 if only the slot lists the pods. */
    Usec passed;       /* When it did, or 0. */
    Id pool;
    bool canary;
    Id kernel_before, kernel_after;
    StrMap pods; /* As in the cycle record. After a failure, those that were not Ready. */
} Health;

/* Reads the field "health" of a record. */
Health health_decode(RecordReader *record);
void health_encode(cJSON *record, const Health *health);
/* NULL for HEALTH_NONE. */
const char *health_verdict_name(HealthVerdict verdict);
HealthVerdict health_verdict_from_name(const char *name);
/* HEALTH_RECOVERED or HEALTH_ACCEPTED. */
void health_conclude(Health *health, HealthVerdict verdict);
void health_pass(Health *health, Usec now);

static inline bool health_is_in_doubt(const Health *health)
{
    return health->verdict == HEALTH_PENDING || health->verdict == HEALTH_FAILED;
}
