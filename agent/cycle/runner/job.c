#include "cycle/runner/job.h"

#include "cycle/core/limits.h"

void job_restart(Job *job, LocalTime now, uint64_t *random)
{
    free(job->state.memory);
    job->state =
        (StageState){.entered = now, .attempt = &job->attempt, .random = (uint64_t)draw_below(random, NEVER)};
}

void job_enter(Job *job, LocalTime now, uint64_t *random)
{
    job_restart(job, now, random);
    job->attempt.outcome = OUTCOME_NONE;
    job->attempt.failures = 0;
    job->attempt.refused = (Stopwatch){0};
    job->attempt.failing = (FailingWrite){0};
    job->retry_at = LONG_AGO;
}

void job_clear(Job *job)
{
    free(job->state.memory);
}

Result job_run(Job *job, StageFunction *run, const Facts *facts, const Settings *settings)
{
    Result result = run(facts, settings, &job->state);
    job->state.succeeded = 0;
    return result;
}

Usec job_delay(const Job *job, bool paced, LocalTime now)
{
    Usec in_debt = time_between(now, job->writes_paid_until) - (WRITE_BURST - 1) * WRITE_INTERVAL;
    return usec_max(time_between(now, job->retry_at), paced ? in_debt : 0);
}

void job_succeeded(Job *job, EffectKind kind, bool paced, LocalTime now)
{
    job->state.succeeded = EFFECT_BIT(kind);
    job->attempt.outcome = OUTCOME_DONE;
    job->attempt.failures = 0;
    job->attempt.refused = (Stopwatch){0};
    if (kind == job->attempt.failing.kind)
        job->attempt.failing = (FailingWrite){0};
    if (paced)
        job->writes_paid_until =
            time_plus(is_before(job->writes_paid_until, now) ? now : job->writes_paid_until, WRITE_INTERVAL);
}

static void note_failed_write(FailingWrite *failing, EffectKind kind, LocalTime now)
{
    if (failing->count == 0 || failing->kind != kind ||
        time_between(failing->last, now) > REFUSAL_PASSES_WITHIN)
        *failing = (FailingWrite){kind, .first = now};
    failing->count += failing->count < INT16_MAX;
    failing->last = now;
}

void job_failed(Job *job, EffectKind kind, Outcome outcome, const char *detail, LocalTime now,
                uint64_t *random)
{
    Attempt *attempt = &job->attempt;
    Usec delay = usec_doubled(RETRY_FIRST, attempt->failures, RETRY_MOST);
    bool is_race = outcome == OUTCOME_CONFLICT && attempt->failures < CONFLICTS_IN_A_ROW_MAX;
    if (effect_is_write(kind) && !is_race)
        note_failed_write(&attempt->failing, kind, now);
    if (is_race)
        delay = attempt->failures < CONFLICTS_WITHOUT_DELAY
                    ? 0
                    : usec_doubled(RETRY_FIRST / 4, attempt->failures - CONFLICTS_WITHOUT_DELAY,
                                   CONFLICT_RETRY_MOST);
    job->retry_at = time_plus(now, delay - draw_below(random, delay / 2));
    attempt->outcome = outcome;
    attempt->failures += attempt->failures < INT16_MAX;

    /* A conflict or a timeout says nothing about whether the refusals have ended. */
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_MISSING)
        stopwatch_run(&attempt->refused, now);
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_MISSING || !attempt->refused.running)
        TEXT_COPY(attempt->detail, detail);
}
