#include "cycle/stages/boot.h"

#include "cycle/health.h"
#include "cycle/limits.h"
#include "queue/claim.h"
#include "records/account.h"
#include "records/grants.h"

/* A node that might still go down must neither take pods nor let the next one go. */
static Result give_up_unless_queued(const Facts *facts, const Settings *settings, Stopwatch *overdue)
{
    stopwatch_run(overdue, facts->now);
    Verdict verdict = answer_since(facts, settings, CHECK_NO_REBOOT_QUEUED, overdue->started);
    TimeText timeout = duration_text(settings->reboot_timeout);
    if (verdict == VERDICT_YES)
        return fail_because("the node did not reboot within %s", timeout.text);
    Result poll = ask_every(facts, CHECK_NO_REBOOT_QUEUED, overdue->started, recheck_interval(settings));
    if (verdict == VERDICT_NONE)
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

STAGE(await_kubelet)
{
    /* Ready alone may be left over from before the reboot. */
    if (facts->node.ready && id_equal(&facts->node.boot_id, &facts->boot_id))
        return done();
    return with_status(wait_for_change(), REASON_RESTORING,
                       "waiting for the Node to report Ready with this boot's ID");
}

static void note_reboot(History *history, const Facts *facts, const Settings *settings)
{
    /* A slow sentinel must not delay the uncordon, so the host counts as still asking until it is seen not
     * to. */
    bool cleared = facts->answers[CHECK_SENTINEL].verdict == VERDICT_NO;
    history->consecutive_reboots = cleared ? 0 : history->consecutive_reboots + 1;
    history->last_reboot = facts->cluster_now;
    history->hook_due = check_applies(settings, hook_check(HOOK_POST_REBOOT)) ||
                        (facts->mistake[0] && facts->node.record.has_post_reboot_hook);
    history->rollback_hook_due = false;
    history->last_rollback[0] = '\0';
    history_forget_failures(history);
}

static void open_verdict(NodePatch *patch, const Facts *facts, const Settings *settings, bool refused)
{
    begin_health(patch, facts, settings);
    /* The next node's pods may land here from now on. A label that is refused must not keep it cordoned. */
    if (settings->daemonset_ready_timeout > 0 && !refused)
        strmap_set(&patch->labels, KEY_PROBATION, "true");
}

Result write_restoration(const Facts *facts, const Settings *settings, const StageState *state, bool rebooted)
{
    const Node *node = &facts->node;
    Result result = with_status(write_node(facts), REASON_RESTORING, "restoring the node");
    NodePatch *patch = &result.effect->patch;
    History *history = node_patch_history(patch, node);
    result.deed = ENDS_CYCLE;
    str_replace(&history->lock, facts->releases.own_lock);
    account_end_cycle(history, facts->progress.cycle, facts->cluster_now);
    if (rebooted) {
        note_reboot(history, facts, settings);
        grants_use_up(patch, node, facts->cluster_now - facts->now.since_start);
    }
    if (rebooted || history->health.cycle == history->cycle)
        open_verdict(patch, facts, settings, state->attempt->refused.running);
    if (rebooted && has_own_ticket(facts))
        patch->ticket_edit = EDIT_REMOVE;
    /* A label that is refused must not keep the node cordoned. */
    strmap_merge(state->attempt->refused.running ? &history->labels_due : &patch->labels,
                 &settings->post_reboot_labels);
    return result;
}

STAGE(restore_node)
{
    return write_restoration(facts, settings, state, true);
}
