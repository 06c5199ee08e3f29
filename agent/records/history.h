/* History: what a Node remembers of its finished cycles, and what they still owe. */
#pragma once

#include "records/past_cycles.h"
#include "records/trial.h"

/* Any more look to later drains as if this node's cycle had broken them. */
#define BROKEN_REPLICAS_MAX 16

typedef struct History {
    RecordState state;
    char *lock; /* The name of the lock that the last cycle ran under, or NULL. */
    Usec last_reboot;
    int consecutive_reboots;             /* After which the host still asked for one. */
    int failed_cycles, cancelled_cycles; /* Since the last reboot. */
    Usec next_try;
    char last_rollback[400];
    Usec cycle;             /* The last one that ended. */
    Usec restored;          /* When it did, unless it was rolled back. */
    Usec first_try;         /* The first of the rolled-back cycles that came just before it, or 0. */
    bool hook_due;          /* The post-reboot hook has yet to pass. */
    bool rollback_hook_due; /* From before the pre-drain hook until the boot, or until this hook passes. */
    bool silence_due;       /* From before a silence is opened until it has been ended. */
    bool lease_due;         /* From before medik8s's Lease is taken until it has been given back. */
    /* Replicas that a drain found broken, so that other nodes do not wait for their replacements. */
    Digests broken;
    Usec broken_in; /* That cycle. */
    Health health;
    Trial trial;
    PastCycles past;
    StrMap labels_due; /* Changes of labels that the API server refused. A NULL value removes the label. */
} History;

/* Never fails: `state` tells. `text` is NULL for an absent history. */
History history_decode(const char *text);
char *history_encode(const History *history);
/* Ends a back-off, and the counts that it grows with. */
void history_forget_failures(History *history);
History history_copy(const History *history);
void history_clear(History *history);

/* That of a cycle which has ended. One that has dropped out of the account counts as a reboot. */
static inline Purpose history_purpose(const History *history, Usec cycle)
{
    const PastCycle *past = past_cycles_find(&history->past, cycle);
    return past ? past->purpose : PURPOSE_REBOOT;
}

/* The account of the cycle that is judged, if the node went back to its previous kernel in it, or NULL. */
static inline const PastCycle *history_reversion(const History *history)
{
    const PastCycle *past = past_cycles_find(&history->past, history->health.cycle);
    return past && past->reverted_from.text[0] ? past : NULL;
}

/* Whether the verdict is on what the rollout brings: not on maintenance, nor on a return from a kernel. */
static inline bool history_judges_rollout(const History *history)
{
    return STORED_PURPOSES[history_purpose(history, history->health.cycle)].of_rollout &&
           !history_reversion(history);
}

/* As operators see it. NULL if there is none. */
static inline const char *history_verdict_name(const History *history)
{
    const PastCycle *reversion = history_reversion(history);
    return reversion ? past_cycle_verdict(reversion) : health_verdict_name(history->health.verdict);
}

/* A bit for each thing that the last cycle has yet to do, although its record is gone. */
static inline unsigned history_debts(const History *history)
{
    return (history->hook_due ? 1U : 0) | (history->rollback_hook_due ? 2U : 0) |
           (history->health.verdict == HEALTH_PENDING ? 4U : 0);
}

static inline bool history_is_unfinished(const History *history)
{
    return history_debts(history) != 0;
}
