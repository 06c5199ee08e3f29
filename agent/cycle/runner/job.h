/* One stage or chore as the runner keeps it: its state, and the pace of its effects. */
#pragma once

#include "cycle/core/stage.h"

/* Starts zeroed. */
typedef struct Job {
    StageState state;
    Attempt attempt;
    LocalTime retry_at;
    LocalTime writes_paid_until; /* Each paced write that succeeds moves this on by WRITE_INTERVAL. */
} Job;

/* Zeroes its state, as after an interruption. */
void job_restart(Job *job, LocalTime now, uint64_t *random);
/* Forgets its failures too. */
void job_enter(Job *job, LocalTime now, uint64_t *random);
void job_clear(Job *job);

Result job_run(Job *job, StageFunction *run, const Facts *facts, const Settings *settings);

/* How long its next effect has to wait. */
Usec job_delay(const Job *job, bool paced, LocalTime now);
void job_succeeded(Job *job, EffectKind kind, bool paced, LocalTime now);
void job_failed(Job *job, EffectKind kind, Outcome outcome, const char *detail, LocalTime now,
                uint64_t *random);
