#include "cycle/stages/kured.h"

#include "cycle/stages/boot.h"
#include "cycle/stages/restoration.h"
#include "records/kured.h"

/* kured records no boot ID, so only a host that no longer asks for a reboot shows that there was one.
 * Otherwise the sentinel starts a new cycle. */
STAGE(finish_for_kured)
{
    const Node *node = &facts->node;
    Answer sentinel = facts->answers[CHECK_SENTINEL].value;
    if (sentinel == ANSWER_NONE || !facts->lock_known)
        return wait_for_change();

    bool rebooted = sentinel == ANSWER_NO;
    Result result = write_restoration(facts, settings, state,
                                      rebooted ? NULL : "kured began this cycle, and no reboot was seen");
    NodePatch *patch = &result.effect->patch;
    if (!own_slot(facts)->unschedulable)
        patch->cordon_edit = EDIT_REMOVE;
    if (rebooted)
        note_reboot(patch, facts);
    if (rebooted && kured_shows_reboot(node))
        kured_show_reboot(patch, node, false, facts->cluster_now);
    return result;
}
