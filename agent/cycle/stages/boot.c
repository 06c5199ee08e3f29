#include "cycle/stages/boot.h"

#include "cycle/core/limits.h"
#include "cycle/stages/restoration.h"
#include "records/grants.h"

/* A node that might still go down must neither take pods nor let the next one go. */
static Result give_up_unless_queued(const Facts *facts, const Settings *settings, Stopwatch *overdue)
{
    stopwatch_run(overdue, facts->now);
    Answer answer = answer_since(facts, settings, CHECK_NO_REBOOT_QUEUED, overdue->started);
    TimeText timeout = duration_text(settings->reboot_timeout);
    if (answer == ANSWER_YES)
        return fail_because("the node did not reboot within %s", timeout.text);
    Result poll = ask_every(facts, CHECK_NO_REBOOT_QUEUED, overdue->started, recheck_interval(settings));
    if (answer == ANSWER_NONE)
        return poll;
    return with_status(poll, REASON_REBOOTING,
                       "the node did not reboot within %s, and keeps its slot and its cordon, because %s; if "
                       "no reboot is to come, run \"kubectl rota restore %s\"",
                       timeout.text, facts->answers[CHECK_NO_REBOOT_QUEUED].detail, facts->node.name);
}

/* Only a boot, a refusal or the timeout ends this. */
STAGE(await_boot)
{
    const Requests *requests = &facts->requests;
    const CycleRecord *record = &facts->node.record;
    bool made = requests->made == record->cycle;

    /* The refusal of a later request says nothing about an earlier one. */
    if (made && requests->inherited != record->cycle && requests->outcome == OUTCOME_REFUSED) {
        Usec grace = settings->reboot_method == REBOOT_COMMAND ? FAILED_COMMAND_GRACE : 0;
        Usec left = grace - time_since(facts, state->entered);
        return left > 0 ? wait_for(left) : fail_because("the reboot was refused: %s", requests->detail);
    }

    Usec left = usec_max(time_until(facts, record->since + settings->reboot_timeout),
                         made ? settings->reboot_timeout - time_since(facts, requests->made_at) : 0);
    if (left <= 0)
        return give_up_unless_queued(facts, settings, stage_memory(state, sizeof(Stopwatch)));
    if (made && requests->outcome != OUTCOME_DONE)
        return with_status(wait_for(left), REASON_REBOOTING,
                           "waiting for the reboot, which may or may not have been accepted: %s",
                           requests->detail);
    return with_status(wait_for(left), REASON_REBOOTING, REBOOTING_MESSAGE);
}

void note_reboot(NodePatch *patch, const Facts *facts)
{
    History *history = node_patch_history(patch, &facts->node);
    /* A slow sentinel must not delay the uncordon, so count the host as still asking until it says no. */
    bool cleared = facts->answers[CHECK_SENTINEL].value == ANSWER_NO;
    history->consecutive_reboots = cleared ? 0 : history->consecutive_reboots + 1;
    history->last_reboot = facts->cluster_now;
    /* A boot that was lost has used nothing up. */
    if (history->trial.state == TRIAL_POSTPONED)
        node_patch_unset(patch, &facts->node, KEY_EXCUSED);
    else
        grants_use_up(patch, &facts->node, facts->cluster_now - facts->now.since_start);
}

void note_no_reboot(NodePatch *patch, const Facts *facts)
{
    grants_use_up_approval(patch, &facts->node);
    /* The containers may be the same ones, and what they report is current. */
    digests_clear(&node_patch_history(patch, &facts->node)->health.baseline.containers);
}

STAGE(restore_after_boot)
{
    Result result = write_restoration(facts, settings, state, NULL);
    note_reboot(&result.effect->patch, facts);
    return result;
}
