#include "cycle/stages/cordon.h"

#include "cycle/core/limits.h"
#include "cycle/stages/baseline.h"

STAGE(await_drain_delay)
{
    const CycleRecord *record = &facts->node.record;
    if (record->cordon != CORDON_NONE)
        return done();
    return with_status(wait_for(time_until(facts, record->since + settings->drain_delay)), REASON_DRAINING,
                       "waiting %s before the cordon, for --drain-delay",
                       duration_text(settings->drain_delay).text);
}

static Result require(const Facts *facts, const Settings *settings, Check check, LocalTime since)
{
    Answer answer = answer_since(facts, settings, check, since);
    if (answer == ANSWER_NONE)
        return ask_and_tell(facts, check, since, REASON_DRAINING,
                            "checking once more that the cycle is needed and allowed");
    return answer == ANSWER_YES ? done() : cancel_because("%s", facts->answers[check].detail);
}

Result require_before_cordon(const Facts *facts, const Settings *settings, const StageState *state,
                             Check check)
{
    if (facts->node.record.cordon != CORDON_NONE)
        return done();
    return require(facts, settings, check, time_plus(state->entered, -FRESH_BEFORE_CORDON_FOR));
}

STAGE(check_pods_before_cordon)
{
    return require_before_cordon(facts, settings, state, CHECK_BLOCKING_PODS);
}

STAGE(cordon)
{
    const Node *node = &facts->node;
    if (node->record.cordon != CORDON_NONE && node->unschedulable)
        return done();
    /* The pods may be others by now, as after --drain-delay. */
    bool renews = node->record.cordon == CORDON_NONE && node->record.baseline.taken &&
                  facts->cluster_now > node->record.baseline.taken + PREFLIGHT_FRESH_FOR;
    Result listed = renews ? await_fresh_pods(facts, settings, state->entered) : done();
    if (listed.kind != DONE)
        return listed;
    if (node->record.cordons >= CORDONS_MAX)
        return fail_because("something uncordoned the node %d times during the drain", CORDONS_MAX);

    Result result = write_node(facts);
    NodePatch *patch = &result.effect->patch;
    CycleRecord *record = node_patch_record(patch, node, node->record.phase);
    /* Decided in the very patch, so that a cordon that came first is never taken for ours. */
    record->cordon = node->unschedulable ? CORDON_THEIRS : CORDON_OURS;
    record->cordoned_at = record->cordoned_at ? record->cordoned_at : facts->cluster_now;
    record->cordons++;
    if (renews)
        renew_pods(&record->baseline, facts, settings);
    patch->cordon_edit = EDIT_SET;
    return result;
}

STAGE(keep_cordoned)
{
    const Node *node = &facts->node;
    if (node->unschedulable)
        return done();
    Result result = write_node(facts);
    result.effect->patch.cordon_edit = EDIT_SET;
    node_patch_record(&result.effect->patch, node, node->record.phase)->cordon = CORDON_OURS;
    return result;
}

void undo_cordon(const Node *node, NodePatch *patch)
{
    if (node->record.cordon == CORDON_OURS)
        patch->cordon_edit = EDIT_REMOVE;
}

/* A pod that blocks may have landed just before the cordon. */
STAGE(check_blocking_pods)
{
    return require(facts, settings, CHECK_BLOCKING_PODS, state->entered);
}
