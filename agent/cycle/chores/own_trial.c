#include "cycle/chores/own_trial.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/limits.h"
#include "cycle/core/trial.h"
#include "records/account.h"
#include "records/kept.h"

/* The step in hand, of the trial as it stood when that began. */
typedef struct Following {
    Check step;
    Usec cycle;
    TrialState state;
    LocalTime since;
    char refusal[160]; /* Why the previous kernel cannot be the default. */
} Following;

typedef struct Context {
    const Facts *facts;
    const Settings *settings;
    const Trial *trial;
    Following *following;
} Context;

static Result take_step(const Context *context, Check step)
{
    Following *following = context->following;
    if (following->step != step) {
        following->step = step;
        following->since = context->facts->now;
    }
    return take_trial_step(context->facts, context->settings, step, following->since);
}

/* For a step whose refusal changes nothing. */
static Result try_step(const Context *context, Check step)
{
    Result result = take_step(context, step);
    return result.kind == CANCEL ? with_wait(done(), result) : result;
}

static Result move_to(const Context *context, TrialState state, const char *cause)
{
    Result result = write_node(context->facts);
    Trial *trial = &node_patch_history(&result.effect->patch, &context->facts->node)->trial;
    trial->state = state;
    trial->boot_id = state == TRIAL_FAILED ? context->facts->boot_id : (Id){0};
    TEXT_COPY(trial->cause, cause);
    if (state == TRIAL_NONE)
        *trial = (Trial){0};
    return result;
}

static Result clear_host_and_move_to(const Context *context, TrialState state, const char *cause)
{
    Result cleared = try_step(context, CHECK_TRIAL_CLEARED);
    return cleared.kind == DONE ? move_to(context, state, cause) : cleared;
}

/* DONE once the trial's kernel is held. */
static Result hold_trials_kernel(const Context *context)
{
    const Facts *facts = context->facts;
    if (!facts->lock_known)
        return wait_for_change();
    char reason[300];
    TEXT_FORMAT(reason, "it has failed its trial on node %s", facts->node.name);
    Result result = write_lock(facts);
    if (lock_hold(&result.effect->lock, KERNELS, context->trial->kernel.text, reason))
        return result;
    result_clear(&result);
    return done();
}

/* The hook may never pass on the kernel that has failed, so it waits for the one that the node ends up on. */
static void owe_post_reboot_hook(const Context *context, Result *write, bool owed)
{
    if (write->kind == ACT)
        node_patch_history(&write->effect->patch, &context->facts->node)->hook_due =
            owed && hook_is_set(&context->settings->hooks[HOOK_POST_REBOOT]);
}

static Result fail_trial(const Context *context)
{
    Following *following = context->following;
    Result held = hold_trials_kernel(context);
    Result pinned = following->refusal[0] ? done() : take_step(context, CHECK_TRIAL_PINNED);
    if (pinned.kind == CANCEL) {
        TEXT_COPY(following->refusal, pinned.message);
        pinned = with_wait(done(), pinned);
    }
    if (held.kind != DONE || pinned.kind != DONE)
        return held.kind != DONE ? with_wait(held, pinned) : pinned;
    if (following->refusal[0])
        return clear_host_and_move_to(context, TRIAL_STUCK, following->refusal);

    Result result = move_to(context, TRIAL_FAILED, context->facts->node.history.health.cause);
    owe_post_reboot_hook(context, &result, false);
    return result;
}

/* Has the node judged again, on the kernel that it is back on. */
static Result note_return(const Context *context, TrialState state, const char *cause)
{
    const Facts *facts = context->facts;
    const Node *node = &facts->node;
    Result result = move_to(context, state, cause);
    History *history = node_patch_history(&result.effect->patch, node);
    history->trial.previous = node->kernel;

    bool restored = node->record.state == RECORD_ABSENT && history->health.cycle >= context->trial->cycle;
    if (!restored && !is_now(facts, RETURNING))
        return result;
    account_begin_reversion(history, node, restored ? history->health.cycle : node->record.cycle,
                            facts->cluster_now - time_since(facts, facts->started), facts->cluster_now);
    if (restored) {
        owe_post_reboot_hook(context, &result, true);
        kept_begin_again(&result.effect->patch, node);
    } else {
        node_patch_record(&result.effect->patch, node, node->record.phase)->canary = false;
    }
    return result;
}

/* Whether the kernel is to blame for a return that rota has not asked for. `outcome` is the host's word. */
static bool explain_return(const Context *context, const char *outcome, char *cause, size_t size)
{
    const Health *health = &context->facts->node.history.health;
    TimeText limit = duration_text(trial_timer_length(context->settings));
    bool came_up = health->cycle == context->trial->cycle;
    if (trial_is_failing(context->facts)) {
        text_format(cause, size, "%s", health->cause);
    } else if (streq(outcome, "untried")) {
        text_format(cause, size, "the host went down before it was set up for the trial");
        return false;
    } else if (streq(outcome, "api-server")) {
        /* A kernel may itself take the API server away, or the way to it. */
        text_format(cause, size, "the API server could not be reached for %s%s", limit.text,
                    context->trial->repeated ? ", in a second trial too" : "");
        return context->trial->repeated;
    } else if (streq(outcome, "timer")) {
        text_format(cause, size, "%s for %s, so the host's timer ended the trial",
                    came_up ? "the agent was silent or the Node not Ready"
                            : "the agent did not start or the Node was not Ready",
                    limit.text);
    } else {
        text_format(cause, size, "%s",
                    came_up ? "the machine was reset before its verdict"
                            : "the machine was reset before the agent had started, as after a panic");
    }
    return true;
}

static Result come_back(const Context *context)
{
    Result result = try_step(context, CHECK_TRIAL_PINNED);
    if (result.kind != DONE)
        return result;
    char cause[sizeof(context->trial->cause)];
    if (!explain_return(context, context->facts->answers[CHECK_TRIAL_PINNED].detail, cause, sizeof(cause)))
        return note_return(context, TRIAL_POSTPONED, cause);
    result = hold_trials_kernel(context);
    return result.kind == DONE ? note_return(context, TRIAL_REVERTED, cause) : result;
}

/* Only an agent that reaches the API server can give a verdict. */
static Result renew_timer(const Context *context)
{
    const Facts *facts = context->facts;
    if (facts->outages.ongoing)
        return wait_for_change();
    Result result = try_step(context, CHECK_TRIAL_RENEWED);
    if (result.kind != DONE)
        return result;
    return ask_every(facts, CHECK_TRIAL_RENEWED, context->following->since,
                     trial_timer_length(context->settings) / TRIAL_RENEWALS_PER_TIMER);
}

/* The cycle that opened the trial has ended with no boot. */
static Result call_off(const Context *context)
{
    if (!context->trial->repeated)
        return clear_host_and_move_to(context, TRIAL_NONE, "");
    Result result = try_step(context, CHECK_TRIAL_PINNED);
    return result.kind == DONE ? move_to(context, TRIAL_POSTPONED, "") : result;
}

static Result while_open(const Context *context)
{
    const Facts *facts = context->facts;
    const Node *node = &facts->node;
    const Health *health = &node->history.health;
    bool in_cycle = node->record.cycle == context->trial->cycle,
         judged = health->cycle == context->trial->cycle;
    if (id_equal(&context->trial->boot_id, &facts->boot_id))
        return in_cycle || is_now(facts, STANDING_STILL) ? done() : call_off(context);
    if (!id_equal(&node->kernel, &context->trial->kernel))
        return come_back(context);
    if (trial_is_failing(facts))
        return fail_trial(context);
    if (lock_is_uninstalling(&facts->lock))
        return clear_host_and_move_to(context, TRIAL_NONE, "");
    if (in_cycle || (judged && health->verdict == HEALTH_PENDING))
        return renew_timer(context);
    return clear_host_and_move_to(context, judged && health->probation_ends ? TRIAL_PASSED : TRIAL_NONE, "");
}

static Result while_passed(const Context *context)
{
    const Node *node = &context->facts->node;
    const Health *health = &node->history.health;
    bool failing = trial_is_failing(context->facts);
    if (failing && id_equal(&node->kernel, &context->trial->kernel))
        return fail_trial(context);
    if (failing && id_equal(&node->kernel, &context->trial->previous))
        return come_back(context);
    return health->cycle == context->trial->cycle && health->probation_ends
               ? done()
               : clear_host_and_move_to(context, TRIAL_NONE, "");
}

static Result while_failed(const Context *context)
{
    const Facts *facts = context->facts;
    const Node *node = &facts->node;
    if (id_equal(&context->trial->boot_id, &facts->boot_id)) {
        if (health_is_in_doubt(&node->history.health) || node->record.state != RECORD_ABSENT)
            return done();
        /* An operator has accepted the node, and the kernel with it. */
        Result result = clear_host_and_move_to(context, TRIAL_NONE, "");
        owe_post_reboot_hook(context, &result, true);
        return result;
    }
    if (!id_equal(&node->kernel, &context->trial->kernel))
        return note_return(context, TRIAL_REVERTED, context->trial->cause);
    Result result = clear_host_and_move_to(context, TRIAL_STUCK, "it has booted the same kernel again");
    owe_post_reboot_hook(context, &result, node->record.state == RECORD_ABSENT);
    return result;
}

/* Until the host has nothing else to boot, has booted something else, or is no longer to have trials. */
static Result while_pinned(const Context *context)
{
    const Facts *facts = context->facts;
    Id next = boot_loaders_kernel(facts);
    bool over = !id_equal(&facts->node.kernel, &context->trial->previous) ||
                id_equal(&next, &facts->node.kernel) ||
                (context->trial->state == TRIAL_POSTPONED && !context->settings->trial_boot);
    return over && is_now(facts, OUTSIDE_CYCLE) && !facts->mistake[0]
               ? clear_host_and_move_to(context, TRIAL_NONE, "")
               : done();
}

static Result while_stuck(const Context *context)
{
    return health_is_in_doubt(&context->facts->node.history.health) ? done()
                                                                    : move_to(context, TRIAL_NONE, "");
}

STAGE(follow_trial)
{
    static Result (*const WHILE[])(const Context *) = {
        [TRIAL_OPEN] = while_open,       [TRIAL_PASSED] = while_passed,    [TRIAL_FAILED] = while_failed,
        [TRIAL_REVERTED] = while_pinned, [TRIAL_POSTPONED] = while_pinned, [TRIAL_STUCK] = while_stuck,
    };
    const Trial *trial = &facts->node.history.trial;
    Following *following = stage_memory(state, sizeof(*following));
    if (following->cycle != trial->cycle || following->state != trial->state)
        *following = (Following){.cycle = trial->cycle, .state = trial->state};
    if (trial->state == TRIAL_NONE || settings->dry_run || !history_is_ours(facts) ||
        !kernel_is_reported(facts))
        return done();

    Result result = WHILE[trial->state](&(Context){facts, settings, trial, following});
    /* For the hold, and to hear of an uninstall or a pause. */
    result.follows_lock =
        !is_now(facts, OUTSIDE_CYCLE) &&
        (trial_has_timer(facts) || trial_is_failing(facts) || revert_need(facts) == ANSWER_YES);
    return result;
}
