#include "cycle/stages/canary.h"

#include "cycle/core/health.h"
#include "cycle/core/limits.h"

STAGE(compare_kernel)
{
    const Census *census = &facts->census;
    const CycleRecord *record = &facts->node.record;
    if (settings->canary_soak == 0 || record->canary ||
        (facts->node.history.health.cycle == record->cycle && history_reversion(&facts->node.history)))
        return done();
    /* A list that fails must not keep the node cordoned. Soaking once too often is safe. */
    bool counted = census->complete && !is_before(census->started, state->entered);
    if (!counted && state->attempt->failures < LISTS_BEFORE_SOAKING)
        return list_nodes_for_census(facts, settings);
    if (counted && census->kernel_passed)
        return done();
    Result result = write_node(facts);
    node_patch_record(&result.effect->patch, &facts->node, record->phase)->canary = true;
    return result;
}

/* It goes by the Node's history, so it outlasts the slot. */
STAGE(soak)
{
    const History *history = &facts->node.history;
    if (!verdict_is_pending(facts) || !history->health.canary)
        return done();
    if (facts->mistake[0] && settings->canary_soak == 0)
        return with_status(wait_for_change(), REASON_COOLING,
                           "this node is a canary, and the settings have lost --canary-soak");
    Usec end = usec_max(usec_max(history->last_reboot, history->restored), history->health.last_crash) +
               settings->canary_soak;
    return with_status(
        wait_for(usec_min(time_until(facts, end), health_time_left(facts, NEVER) - JUDGE_BEFORE_TTL)),
        REASON_COOLING, "this node is a canary, and soaks until %s", time_text_seconds(end).text);
}
