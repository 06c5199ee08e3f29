#include "cycle/stages/hooks.h"

#include "cycle/core/health.h"
#include "cycle/core/limits.h"
#include "cycle/stages/cooling.h"

/* Runs once, and fails the cycle unless it passes. */
static Result run_veto(const Facts *facts, const Settings *settings, const StageState *state, Check hook,
                       const char *message)
{
    Answer answer = answer_since(facts, settings, hook, state->entered);
    if (answer == ANSWER_NONE)
        return ask_and_tell(facts, hook, state->entered, REASON_DRAINING, message);
    return answer == ANSWER_YES ? done() : fail_because("%s", facts->answers[hook].detail);
}

/* Whether a hook that the cycle owes is missing from settings that have a mistake, and so may be misspelt. */
static bool is_lost(const Facts *facts, const Settings *settings, HookKind kind)
{
    bool owed = kind != HOOK_VERIFY || facts->node.record.has_verify_hook;
    return owed && facts->mistake[0] && !hook_is_set(&settings->hooks[kind]);
}

/* Runs until it passes. The status has its last answer. */
static Result repeat(const Facts *facts, const Settings *settings, const StageState *state, HookKind kind,
                     Reason reason)
{
    if (is_lost(facts, settings, kind))
        return with_status(wait_for_change(), reason,
                           "the cycle began with a %s hook, which the settings have lost", hook_name(kind));
    Check hook = hook_check(kind);
    Answer answer = answer_since(facts, settings, hook, state->entered);
    if (answer == ANSWER_YES)
        return done();
    Result poll = ask_every(facts, hook, state->entered, usec_min(HOOK_POLL, settings->period));
    return answer == ANSWER_NONE ? with_status(poll, reason, "running the %s hook", hook_name(kind))
                                 : with_status(poll, reason, "%s", facts->answers[hook].detail);
}

static bool has_failed(const Facts *facts, const Settings *settings, const StageState *state, HookKind kind)
{
    Answer answer = answer_since(facts, settings, hook_check(kind), state->entered);
    return answer == ANSWER_NO || answer == ANSWER_ERROR;
}

/* Before any hook has done something, so that no crash leaves that in place. Only the write proves that it is
 * stored: a Node that shows it may be an old one. */
STAGE(owe_rollback_hook)
{
    if (!hook_is_set(&settings->hooks[HOOK_ROLLBACK]) || state->succeeded)
        return done();
    Result result = write_node(facts);
    History *history = node_patch_history(&result.effect->patch, &facts->node);
    history->rollback_hook_due = true;
    str_replace(&history->lock, facts->releases.own_lock);
    return result;
}

STAGE(run_pre_drain_hook)
{
    return run_veto(facts, settings, state, hook_check(HOOK_PRE_DRAIN), "running the pre-drain hook");
}

STAGE(run_pre_reboot_hook)
{
    return run_veto(facts, settings, state, hook_check(HOOK_PRE_REBOOT), "running the pre-reboot hook");
}

STAGE(run_verify_hook)
{
    const Node *node = &facts->node;
    const Health *health = &node->history.health;
    const Trial *trial = &node->history.trial;
    bool started = health->cycle == facts->progress.cycle;
    /* A node keeps its slot to go back from a trial boot, and gives it up if it cannot. */
    if (started && health->verdict == HEALTH_FAILED && trial->state == TRIAL_STUCK &&
        node->record.state == RECORD_OK && !cycle_record_has_expired(&node->record, facts->cluster_now))
        return fail_health(facts, settings, (Fault){health->cause, .gives_up = true});
    Result poll = repeat(facts, settings, state, HOOK_VERIFY, REASON_RESTORING);
    if (!has_failed(facts, settings, state, HOOK_VERIFY) || node->history.state == RECORD_NEWER ||
        (started && health->verdict != HEALTH_PENDING))
        return poll;
    if (started && health_time_left(facts, settings->verify_timeout) > 0)
        return with_wake(poll, health_time_left(facts, settings->verify_timeout));

    result_clear(&poll);
    /* kured's slot is its only record of the cordon, so that one stays. */
    if (started)
        return fail_health(
            facts, settings,
            (Fault){facts->answers[hook_check(HOOK_VERIFY)].detail,
                    .gives_up = node->record.state == RECORD_OK && trial->state != TRIAL_OPEN});
    /* The timeout has to outlast a restart. */
    Result result = write_node(facts);
    begin_health(&result.effect->patch, facts, settings)->since -= time_since(facts, state->entered);
    return result;
}

/* History says that it is due, so that it runs even if the slot was lost. */
STAGE(run_post_reboot_hook)
{
    const Health *health = &facts->node.history.health;
    const Slot *slot = own_slot(facts);
    bool recorded = facts->node.history.hook_due && history_is_ours(facts);
    /* A slot whose TTL has passed is freed first. */
    if (slot ? !is_cooling(facts) || (!recorded && history_covers(facts, slot)) : !recorded)
        return done();

    /* Without a slot, only a failure can hold the rollout up. */
    bool overdue = !slot && verdict_is_pending(facts) &&
                   (came_back_late(health) || health_time_left(facts, settings->verify_timeout) <= 0);
    if (overdue && has_failed(facts, settings, state, HOOK_POST_REBOOT))
        return fail_health(facts, settings, (Fault){facts->answers[hook_check(HOOK_POST_REBOOT)].detail});

    Result result = until_expiry(facts, repeat(facts, settings, state, HOOK_POST_REBOOT, REASON_COOLING));
    if (result.kind != DONE || !recorded)
        return result;
    result = write_node(facts);
    node_patch_history(&result.effect->patch, &facts->node)->hook_due = false;
    return result;
}

/* The slot is kept for one try, so that this does not undo what the next node's hook has done. */
STAGE(run_rollback_hook)
{
    if (!facts->node.history.rollback_hook_due || !history_is_ours(facts) ||
        (own_slot(facts) &&
         (has_failed(facts, settings, state, HOOK_ROLLBACK) || is_lost(facts, settings, HOOK_ROLLBACK))))
        return done();
    Result result = repeat(facts, settings, state, HOOK_ROLLBACK, REASON_ROLLING_BACK);
    if (result.kind != DONE)
        return result;
    result = write_node(facts);
    node_patch_history(&result.effect->patch, &facts->node)->rollback_hook_due = false;
    return result;
}
