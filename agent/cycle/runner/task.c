#include "cycle/runner/task.h"

#include "cycle/core/limits.h"

void task_restart(Task *task, LocalTime now, uint64_t *random)
{
    free(task->state.memory);
    task->state = (StageState){
        .entered = now, .attempt = &task->attempt, .random = (uint64_t)draw_below(random, NEVER)};
}

void task_enter(Task *task, LocalTime now, uint64_t *random)
{
    task_restart(task, now, random);
    task->attempt.outcome = OUTCOME_NONE;
    task->attempt.failures = 0;
    task->attempt.refused = (Stopwatch){0};
    task->attempt.failing = (FailingWrite){0};
    task->retry_at = LONG_AGO;
}

void task_clear(Task *task)
{
    free(task->state.memory);
}

Result task_run(Task *task, StageFunction *run, const Facts *facts, const Settings *settings)
{
    Result result = run(facts, settings, &task->state);
    task->state.succeeded = 0;
    return result;
}

Usec task_delay(const Task *task, bool paced, LocalTime now)
{
    Usec in_debt = time_between(now, task->writes_paid_until) - (WRITE_BURST - 1) * WRITE_INTERVAL;
    return usec_max(time_between(now, task->retry_at), paced ? in_debt : 0);
}

void task_succeeded(Task *task, EffectKind kind, bool paced, LocalTime now)
{
    task->state.succeeded = EFFECT_BIT(kind);
    task->attempt.outcome = OUTCOME_DONE;
    task->attempt.failures = 0;
    task->attempt.refused = (Stopwatch){0};
    if (kind == task->attempt.failing.kind)
        task->attempt.failing = (FailingWrite){0};
    if (paced)
        task->writes_paid_until = time_plus(
            is_before(task->writes_paid_until, now) ? now : task->writes_paid_until, WRITE_INTERVAL);
}

static void note_failed_write(FailingWrite *failing, EffectKind kind, LocalTime now)
{
    if (failing->count == 0 || failing->kind != kind ||
        time_between(failing->last, now) > REFUSAL_PASSES_WITHIN)
        *failing = (FailingWrite){kind, .first = now};
    failing->count += failing->count < INT16_MAX;
    failing->last = now;
}

void task_failed(Task *task, EffectKind kind, Outcome outcome, const char *detail, LocalTime now,
                 uint64_t *random)
{
    Attempt *attempt = &task->attempt;
    Usec delay = usec_doubled(RETRY_FIRST, attempt->failures, RETRY_MOST);
    bool is_race = outcome == OUTCOME_CONFLICT && attempt->failures < CONFLICTS_IN_A_ROW_MAX;
    if (effect_is_write(kind) && !is_race)
        note_failed_write(&attempt->failing, kind, now);
    if (is_race)
        delay = attempt->failures < CONFLICTS_WITHOUT_DELAY
                    ? 0
                    : usec_doubled(RETRY_FIRST / 4, attempt->failures - CONFLICTS_WITHOUT_DELAY,
                                   CONFLICT_RETRY_MOST);
    task->retry_at = time_plus(now, delay - draw_below(random, delay / 2));
    attempt->outcome = outcome;
    attempt->failures += attempt->failures < INT16_MAX;

    /* A conflict or a timeout says nothing about whether the refusals have ended. */
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_MISSING)
        stopwatch_run(&attempt->refused, now);
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_MISSING || !attempt->refused.running)
        TEXT_COPY(attempt->detail, detail);
}
