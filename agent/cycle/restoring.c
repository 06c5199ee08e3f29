/* Restoring: the machine has booted since the Node was marked. This needs no slot and no DaemonSet. */
#include "cycle/phases.h"

/* Returns the patch, for the caller to add the undoing, or NULL if it is too early. */
static NodePatch *begin_restoring(Cycle *c, bool rebooted)
{
    const Node *node = &c->node;
    /* Ready alone may be left over from before the reboot. */
    if (!node->ready || !id_equal(&node->boot_id, &c->boot_id)) {
        say(c, REASON_RESTORING, "waiting for the Node to report Ready with this boot's ID");
        return NULL;
    }
    const char *obstacle = refusal(c, ACTION_WRITE_NODE);
    say(c, REASON_RESTORING, "%s", obstacle ? obstacle : "restoring the node");
    NodePatch *patch = begin_node_write(c, ACTION_WRITE_NODE);
    if (!patch)
        return NULL;

    History history = node->history;
    history.cycle = c->turn.cycle;
    history.restored = c->now.cluster;
    if (rebooted) {
        bool cleared = c->answers[CHECK_SENTINEL].verdict == VERDICT_NO;
        history = (History){
            .cycle = history.cycle,
            .restored = history.restored,
            .last_reboot = c->now.cluster,
            /* A slow sentinel must not delay the uncordon, so it counts as standing until it is seen clear.
             */
            .consecutive_reboots = cleared ? 0 : history.consecutive_reboots + 1,
            .hook_due = hook_is_set(&c->settings->post_reboot_hook),
        };
        node_patch_unset(patch, node, KEY_APPROVED);
        node_patch_unset(patch, node, KEY_REQUESTED);
        node_patch_unset(patch, node, KEY_EXCUSED);
    }
    node_patch_set_history(patch, node, &history);
    c->turn.restoring = true;
    c->on_success = &c->turn.finished;
    return patch;
}

void restore_node(Cycle *c)
{
    NodePatch *patch = begin_restoring(c, true);
    if (!patch)
        return;
    node_patch_undo_cycle(patch, &c->node);
    strmap_merge(&patch->labels, &c->settings->post_reboot_labels);
}

/* kured records no boot ID. If it had not got as far as the reboot, the sentinel starts a new cycle. */
void finish_for_kured(Cycle *c, const Slot *slot)
{
    enter_turn(c, slot->created);
    Verdict sentinel = c->answers[CHECK_SENTINEL].verdict;
    NodePatch *patch = sentinel == VERDICT_NONE ? NULL : begin_restoring(c, sentinel == VERDICT_NO);
    if (!patch)
        return;
    if (!slot->unschedulable)
        patch->cordon_edit = EDIT_REMOVE;
    if (sentinel == VERDICT_NO)
        node_patch_unset(patch, &c->node, KEY_KURED_IN_PROGRESS);
    strmap_merge(&patch->labels, &c->settings->post_reboot_labels);
}
