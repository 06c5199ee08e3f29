#include "kured/takeover.h"

#include "cycle/stages/boot.h"
#include "kured/annotations.h"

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
    if (sentinel != VERDICT_NO)
        TEXT_COPY(node_patch_history(patch, node)->last_rollback,
                  "kured began this cycle, and no reboot was seen");
    else if (kured_shows_reboot(node))
        kured_show_reboot(patch, node, false, facts->cluster_now);
    return result;
}
