/* One stage or chore as the runner keeps it: its state, and the pace of its effects. */
#pragma once

#include "cycle/core/stage.h"

/* Starts zeroed. */
typedef struct Task {
    StageState state;
    Attempt attempt;
    LocalTime retry_at;
    LocalTime writes_paid_until; /* Each paced write that succeeds moves this on by WRITE_INTERVAL. */
} Task;

/* Zeroes its state, as after an interruption. */
void task_restart(Task *task, LocalTime now, uint64_t *random);
/* Forgets its failures too. */
void task_enter(Task *task, LocalTime now, uint64_t *random);
void task_clear(Task *task);

Result task_run(Task *task, StageFunction *run, const Facts *facts, const Settings *settings);

/* How long its next effect has to wait. */
Usec task_delay(const Task *task, bool paced, LocalTime now);
void task_succeeded(Task *task, EffectKind kind, bool paced, LocalTime now);
void task_failed(Task *task, EffectKind kind, Outcome outcome, const char *detail, LocalTime now,
                 uint64_t *random);
