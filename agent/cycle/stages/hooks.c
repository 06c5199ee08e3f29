#include "cycle/stages/hooks.h"

#include "cycle/limits.h"
#include "cycle/stages/cooling.h"

/* Runs once, and fails the cycle unless it passes. */
static Result run_veto(const Facts *facts, const Settings *settings, const StageState *state, Check hook,
                       const char *message)
{
    Verdict verdict = answer_since(facts, settings, hook, state->entered);
    if (verdict == VERDICT_NONE)
        return ask_and_tell(facts, hook, state->entered, REASON_DRAINING, message);
    return verdict == VERDICT_YES ? done() : fail_because("%s", facts->answers[hook].detail);
}

STAGE(run_pre_drain_hook)
{
    return run_veto(facts, settings, state, hook_check(HOOK_PRE_DRAIN), "running the pre-drain hook");
}

STAGE(run_pre_reboot_hook)
{
    return run_veto(facts, settings, state, hook_check(HOOK_PRE_REBOOT), "running the pre-reboot hook");
}

/* History says that it is due, so that it runs even if the slot was lost. */
STAGE(run_post_reboot_hook)
{
    const Check hook = hook_check(HOOK_POST_REBOOT);
    const Slot *slot = own_slot(facts);
    bool recorded = facts->node.history.hook_due && history_is_ours(facts);
    /* A slot whose TTL has passed is released first. */
    if (slot ? !is_cooling(facts) || (!recorded && history_covers(facts, slot)) : !recorded)
        return done();

    Verdict verdict = answer_since(facts, settings, hook, state->entered);
    if (verdict == VERDICT_NONE)
        return with_status(until_expiry(facts, ask(hook, state->entered)), REASON_COOLING,
                           "running the post-reboot hook");
    if (verdict != VERDICT_YES)
        return with_status(until_expiry(facts, ask_every(facts, hook, state->entered,
                                                         usec_min(HOOK_POLL, settings->period))),
                           REASON_COOLING, "%s", facts->answers[hook].detail);
    if (!recorded)
        return done();

    Result result = write_node(facts);
    node_patch_history(&result.effect->patch, &facts->node)->hook_due = false;
    return result;
}
