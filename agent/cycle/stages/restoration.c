#include "cycle/stages/restoration.h"

#include "cycle/core/health.h"
#include "cycle/core/standing.h"
#include "records/account.h"
#include "records/kept.h"

STAGE(await_kubelet)
{
    /* Ready alone may be left over from before the reboot. */
    if (facts->node.ready && id_equal(&facts->node.boot_id, &facts->boot_id))
        return done();
    return with_status(wait_for_change(), REASON_RESTORING,
                       "waiting for the Node to report Ready with this boot's ID");
}

static void note_completion(NodePatch *patch, const Facts *facts, const Settings *settings)
{
    History *history = node_patch_history(patch, &facts->node);
    history->hook_due = check_applies(settings, hook_check(HOOK_POST_REBOOT)) ||
                        (facts->mistake[0] && facts->node.record.has_post_reboot_hook);
    history->rollback_hook_due = false;
    history_forget_failures(history);
    if (has_own_ticket(facts))
        patch->ticket_edit = EDIT_REMOVE;
}

Result write_restoration(const Facts *facts, const Settings *settings, const StageState *state,
                         const char *why_not)
{
    Result result = with_status(write_node(facts), REASON_RESTORING, "restoring the node");
    NodePatch *patch = &result.effect->patch;
    History *history = node_patch_history(patch, &facts->node);
    result.deed = ENDS_CYCLE;
    str_replace(&history->lock, facts->releases.own_lock);
    account_end_cycle(history, facts->progress.cycle, facts->cluster_now);
    TEXT_COPY(history->last_rollback, why_not ? why_not : "");
    if (!why_not)
        note_completion(patch, facts, settings);

    /* A verify hook that has failed has opened a verdict already. */
    bool judged = !why_not || history->health.cycle == history->cycle;
    if (judged) {
        begin_health(patch, facts, settings);
        kept_begin(patch, &facts->node);
    } else {
        account_note_rollback(history, &facts->node, why_not, facts->cluster_now);
    }

    /* A label that is refused must not keep the node cordoned. */
    bool refused = state->attempt->refused.running;
    strmap_merge(refused ? &history->labels_due : &patch->labels, &settings->post_reboot_labels);
    /* The next node's pods may land here from now on. */
    if (judged && settings->daemonset_ready_timeout > 0 && !refused)
        strmap_set(&patch->labels, KEY_PROBATION, "true");
    return result;
}
