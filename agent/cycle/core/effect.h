/* What the cycle has its driver do. Effects run one at a time. */
#pragma once

#include "cycle/core/clock.h"
#include "records/lock.h"
#include "records/node_patch.h"

typedef enum EffectKind {
    EFFECT_READ_NODE,
    EFFECT_READ_LOCK,
    EFFECT_READ_HOLDER,     /* cycle_saw_peer with the Node `subject`. */
    EFFECT_FIND_OTHER_LOCK, /* Only the outcome tells whether the DaemonSet of the lock `subject` exists. */
    EFFECT_LIST_NODES,      /* cycle_saw_peer with each, uncached. */
    EFFECT_LIST_PROBATION,  /* The same, with each whole Node that has the label of probation. */
    EFFECT_LIST_EVICTIONS,  /* The same, with the metadata of each that has the label `subject`. */
    EFFECT_WRITE_LOCK,
    EFFECT_WRITE_NODE,
    EFFECT_WRITE_CONDITION,
    EFFECT_REBOOT,
    EFFECT_COUNT,
} EffectKind;

#define EFFECT_BIT(kind) (1U << (kind))

typedef enum NodeScope {
    NODES_IN_CYCLE, /* Their metadata. */
    NODES_ALL,      /* With readiness and cordons. */
    NODES_IF_FEW,   /* All, and whole. But with more than FEW_NODES, cycle_saw_many_nodes ends the list. */
} NodeScope;

typedef struct Effect {
    EffectKind kind;
    char *subject;
    NodeScope scope;
    Lock lock;
    NodePatch patch;
    StatusPatch status;
} Effect;

typedef enum Outcome {
    OUTCOME_NONE,
    OUTCOME_DONE,
    OUTCOME_CONFLICT,
    OUTCOME_MISSING,
    OUTCOME_REFUSED,
    OUTCOME_UNKNOWN, /* It may have happened, or may yet. */
} Outcome;

/* A write that fails each time, with whatever status. The stage's other effects may succeed in between. */
typedef struct FailingWrite {
    EffectKind kind;
    int count;
    LocalTime first, last;
} FailingWrite;

/* How the last effect of one stage or chore ended. */
typedef struct Attempt {
    Outcome outcome;
    char detail[640];
    int failures;      /* In a row. */
    Stopwatch refused; /* Runs while the API server refuses it each time. */
    FailingWrite failing;
} Attempt;

void effect_free(Effect *effect);

static inline bool effect_is_write(EffectKind kind)
{
    return kind >= EFFECT_WRITE_LOCK;
}
