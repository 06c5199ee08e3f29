#include "kured/takeover.h"

#include "cycle/stages/boot.h"
#include "kured/annotations.h"
#include "records/account.h"

/* kured records no boot ID, so only a host that no longer asks for a reboot shows that there was one.
 * Otherwise the sentinel starts a new cycle. */
STAGE(finish_for_kured)
{
    const Node *node = &facts->node;
    Verdict sentinel = facts->answers[CHECK_SENTINEL].verdict;
    if (sentinel == VERDICT_NONE || !facts->lock_known)
        return wait_for_change();

    Result result = write_restoration(facts, settings, state, sentinel == VERDICT_NO);
    NodePatch *patch = &result.effect->patch;
    if (!own_slot(facts)->unschedulable)
        patch->cordon_edit = EDIT_REMOVE;
    History *history = node_patch_history(patch, node);
    const char *no_reboot = "kured began this cycle, and no reboot was seen";
    /* A verify hook that has failed leaves a verdict to give. */
    if (history->health.cycle != history->cycle)
        account_note_rollback(history, node, no_reboot, facts->cluster_now);
    else if (sentinel != VERDICT_NO)
        TEXT_COPY(history->last_rollback, no_reboot);
    else if (kured_shows_reboot(node))
        kured_show_reboot(patch, node, false, facts->cluster_now);
    return result;
}
