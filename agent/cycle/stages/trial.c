#include "cycle/stages/trial.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/limits.h"
#include "cycle/core/trial.h"
#include "cycle/stages/commit.h"
#include "cycle/stages/evict.h"

/* A kernel may have been installed during the drain, and a reboot that is ordered does not ask the sentinel.
 * The gates judge what this shows. */
STAGE(look_at_kernels)
{
    if (reboot_is_ordered(facts) && (facts->lock.held[KERNELS] || facts->lock.approved[KERNELS]) &&
        answer_since(facts, settings, CHECK_SENTINEL, state->entered) == ANSWER_NONE)
        return ask(CHECK_SENTINEL, state->entered);

    Answer answer = answer_since(facts, settings, CHECK_BOOT_LOADER, state->entered);
    const char *problem = facts->answers[CHECK_BOOT_LOADER].detail;
    if (answer == ANSWER_YES || answer == ANSWER_NO)
        return answer == ANSWER_YES ? done() : fail_because("%s", problem);
    return hold_back(facts, ask_every(facts, CHECK_BOOT_LOADER, state->entered, HOST_JOB_RETRY_FIRST),
                     time_watched_since(facts, state->entered),
                     answer == ANSWER_NONE ? "the boot loader is being checked" : problem);
}

/* The trial is stored first, so that no crash leaves the host set up with nobody to undo that. */
STAGE(open_trial)
{
    const Node *node = &facts->node;
    Id next = boot_loaders_kernel(facts);
    bool postponed = node->history.trial.state == TRIAL_POSTPONED;
    if (node_has_trial_in_cycle(node))
        return done();
    if (!next.text[0] || id_equal(&next, &node->kernel))
        return postponed ? cancel_because("there is no kernel to try again") : done();

    Result result = write_node(facts);
    History *history = node_patch_history(&result.effect->patch, node);
    str_replace(&history->lock, facts->releases.own_lock);
    history->trial = (Trial){TRIAL_OPEN, next, node->kernel, node->record.cycle, facts->boot_id, postponed};
    return result;
}

static Result set_up_boot_loader(const Facts *facts, const Settings *settings, const StageState *state,
                                 Check step)
{
    CLEAR(result_clear) Result result = take_trial_step(facts, settings, step, state->entered);
    if (result.kind != WAIT)
        return result.kind == DONE ? done()
                                   : fail_because("the boot loader was not set up: %s", result.message);
    Result wait = result;
    wait.message = NULL;
    return hold_back(facts, wait, time_watched_since(facts, state->entered),
                     result.message ? result.message : "the boot loader is being set up");
}

STAGE(arm_trial)
{
    return node_has_trial_in_cycle(&facts->node)
               ? set_up_boot_loader(facts, settings, state, CHECK_TRIAL_ARMED)
               : done();
}

/* Once more, since the host lifts that by itself when it gets a newer kernel. */
STAGE(pin_previous_kernel)
{
    return set_up_boot_loader(facts, settings, state, CHECK_TRIAL_PINNED);
}

STAGE(await_trial)
{
    if (!trial_is_unsettled(facts))
        return done();
    return with_status(wait_for_change(), is_now(facts, ENDING) ? REASON_COOLING : REASON_RESTORING,
                       "finding out how the trial of kernel %s has ended",
                       facts->node.history.trial.kernel.text);
}

typedef struct GoingBack {
    Stopwatch round, asked;
} GoingBack;

/* DONE if the node is as its drain left it, and nothing inhibits a reboot. */
static Result check_still_drained(const Facts *facts, const Settings *settings, LocalTime since)
{
    if (!facts->node.unschedulable)
        return cancel_because("it has been uncordoned");
    Result drained = settings->force_reboot ? done() : require_check(facts, settings, CHECK_DRAINED, since);
    return drained.kind == DONE ? require_check(facts, settings, CHECK_INHIBITORS, since) : drained;
}

/* A node that has failed its verify hook has kept its slot and never took pods again, so it needs no drain.
 */
STAGE(go_back_while_cordoned)
{
    GoingBack *going = stage_memory(state, sizeof(*going));
    const char *kernel = facts->node.history.trial.previous.text;
    if (state->succeeded)
        *going = (GoingBack){.asked = {true, facts->now}};
    Usec left = going->asked.running ? settings->reboot_timeout - time_since(facts, going->asked.started) : 0;
    if (left > 0)
        return with_status(wait_for(left), REASON_REBOOTING, "the node is going back to kernel %s%s%s",
                           kernel, facts->requests.detail[0] ? ": " : "", facts->requests.detail);

    if (stopwatch_run(&going->round, facts->now) > ROUND_GOOD_FOR)
        going->round.started = facts->now;
    Result checks = wait_for(-time_since(facts, going->round.started));
    if (checks.kind == DONE)
        checks = check_still_drained(facts, settings, going->round.started);
    if (checks.kind != CANCEL)
        return checks.kind == DONE ? act(EFFECT_REBOOT) : checks;

    CLEANUP(free) char *cause = checks.message;
    going->round.started = time_plus(facts->now, HOOK_POLL);
    return with_status(wait_for(HOOK_POLL), REASON_RESTORING, "the node waits to go back to kernel %s: %s",
                       kernel, cause);
}

void give_up_on_stopping_pods(Settings *settings)
{
    if (settings->skip_wait_for_delete_timeout == 0)
        settings->skip_wait_for_delete_timeout = REVERT_WAITS_FOR_DELETE;
}
