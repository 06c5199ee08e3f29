/* The account of a Node's last few cycles. It is part of the history. Only drains act on it, and only on its
 * times. */
#pragma once

#include "records/cycle_record.h"
#include "records/health.h"

#define PAST_CYCLES_SIZE_MAX 2048
/* In place of a pass on the previous kernel. */
#define VERDICT_REVERTED "reverted"

typedef struct PastCycle {
    Usec started; /* It names the cycle. */
    /* Each phase lasts until the next of these that is not 0. */
    Usec committed, booted, restored, ended;
    Usec needed;
    Purpose purpose;
    HealthVerdict verdict; /* HEALTH_NONE if it was rolled back. */
    bool canary;
    char why[WHY_SIZE];
    char cause[160]; /* Of a failure, a rollback or a return to the previous kernel. */
    Id kernel_before, kernel_after;
    Id update;        /* The digest of the one that it was for. `why` has its first packages. */
    Id reverted_from; /* The kernel that the node went back from. The verdict is then on the one it runs. */
} PastCycle;

/* Oldest first. Starts zeroed. */
typedef struct PastCycles {
    PastCycle *items;
    size_t count;
} PastCycles;

/* Reads the field "cycles" of a record, and leaves out those that cannot be read. */
PastCycles past_cycles_decode(const RecordReader *record);
void past_cycles_encode(cJSON *record, const PastCycles *cycles);
PastCycles past_cycles_copy(const PastCycles *cycles);
void past_cycles_clear(PastCycles *cycles);

PastCycle *past_cycles_find(const PastCycles *cycles, Usec started);
/* Replaces or adds it. To make room, rollbacks go before reboots, and the oldest first. */
void past_cycles_put(PastCycles *cycles, const PastCycle *cycle);

/* As it is stored, logged and posted. The caller owns it. */
cJSON *past_cycle_encode(const PastCycle *cycle);
const char *past_cycle_verdict(const PastCycle *cycle);

/* The phases that it has a time for, from draining to cooling. */
#define FIRST_TIMED_PHASE PHASE_DRAINING
#define LAST_TIMED_PHASE PHASE_COOLING
/* The second of them is the purpose's middle, and has its name. */
const char *past_cycle_phase_name(const PastCycle *cycle, Phase phase);
/* In whole seconds. Negative if the phase has not been, or has not ended. */
int past_cycle_seconds(const PastCycle *cycle, Phase phase);
