/* Health: whether a node came out of its last reboot patched and in working order. It is part of the history.
 */
#pragma once

#include "records/baseline.h"

typedef enum HealthVerdict {
    HEALTH_NONE,
    HEALTH_PENDING,
    HEALTH_PASSED,
    HEALTH_FAILED,
    HEALTH_RECOVERED, /* It had failed. */
    HEALTH_ACCEPTED,  /* It had failed, and an operator has taken it as it is. */
} HealthVerdict;

/* What a pass says about an update. */
typedef struct Voucher {
    Usec until; /* It covers nodes that began to need their reboot by then. 0 covers none. */
    Id pool, kernel;
    Id update; /* If it is for one, it covers the nodes with that digest, whenever they have found it. */
} Voucher;

typedef struct Health {
    HealthVerdict verdict;
    char cause[400];   /* Of the failure. A pending verdict has one if the verify hook passed too late. */
    Usec cycle;        /* The one that is judged. */
    Usec since;        /* The start of the wait for the verify hook, and then for the pods. */
    Usec expires;      /* With the cycle's TTL, or 0. */
    Usec needed_since; /* When the node began to need this reboot. 0 if only the slot lists the pods. */
    Usec passed;       /* When it did, or 0. */
    Usec vouches_until;
    Id pool;
    bool canary;
    Id kernel_before, kernel_after, expected_kernel;
    Id update;     /* The digest of the one that the cycle was for, or empty. */
    bool untested; /* Its install or its reboot is missing, so a pass vouches for nothing. */

    /* These last until probation ends. */
    Baseline baseline;
    Id boot_id;  /* Of the boot that is judged. */
    int timeout; /* The node's --daemonset-ready-timeout in seconds, for others who judge it. */
    int crashes; /* During the soak or the release delay. */
    Usec last_crash;
    Usec probation_ends;
    Usec doubted; /* Since when it has looked bad to its own agent, or 0. */
    Usec carried; /* When it was seen to run an application, or 0. */

    /* Of a failure. */
    Digests blamed;   /* The workloads that did not start here. One has to, for a recovery. */
    Usec recovers_at; /* Not before, since looking well for a moment is what it did all along. */
    bool unpatched;   /* The check still finds some of the update. It must not, for a recovery. */
    bool tainted;     /* It is put on once, so that an operator can take it off. */
} Health;

/* Reads the field "health" of a record. */
Health health_decode(RecordReader *record);
void health_encode(cJSON *record, const Health *health);
Health health_copy(const Health *health);
void health_clear(Health *health);
/* NULL for HEALTH_NONE. */
const char *health_verdict_name(HealthVerdict verdict);
HealthVerdict health_verdict_from_name(const char *name);

void health_fail(Health *health, const char *cause);
/* Any verdict but pending and failed. `probation_ends` is 0 for no probation. */
void health_conclude(Health *health, HealthVerdict verdict, Usec probation_ends);

Voucher health_voucher(const Health *health);
/* Whether the pass was for the update that a node of `pool` waits for. The last two may be empty. */
bool voucher_covers(const Voucher *voucher, const Id *pool, Usec needed_since, const Id *expected_kernel,
                    const Id *update);

static inline bool health_is_in_doubt(const Health *health)
{
    return health->verdict == HEALTH_PENDING || health->verdict == HEALTH_FAILED;
}

/* A node may have recovered because an operator has downgraded it, and then finds the same update again. */
static inline bool health_blames_update(const Health *health)
{
    return health->update.text[0] &&
           (health->verdict == HEALTH_FAILED || health->verdict == HEALTH_RECOVERED);
}
