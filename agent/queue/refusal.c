#include "queue/refusal.h"

#include "queue/limits.h"

Result unless_refused(const Facts *facts, const StageState *state, Refusal *refusal, Result result)
{
    const Attempt *attempt = state->attempt;
    if (result.kind != ACT || !effect_is_write(result.effect->kind) || !attempt->refused.running)
        return result;
    if (refusal->failures != attempt->failures) {
        refusal->failures = attempt->failures;
        refusal->last_try = facts->now;
    }
    Usec refused_for = time_between(attempt->refused.started, refusal->last_try);
    if (refused_for < GIVE_UP_AFTER)
        return result;

    Usec left = usec_min(refused_for, TRY_AGAIN_MOST) - time_since(facts, refusal->last_try);
    if (left > 0) {
        result_clear(&result);
        result = wait_for(left);
    }
    if (left > 0 && !refusal->told) {
        refusal->told = true;
        events_add(&result.events, EVENT_QUEUE_REFUSED, &facts->node,
                   "the node takes its turn outside the queue, so priorities do not count, until the chart's "
                   "roles and admission policy allow this: %s",
                   attempt->detail);
    }
    result.leaves_queue = true;
    return result;
}
