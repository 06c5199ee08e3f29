/* The taint and the annotations that tell others that a reboot is coming. */
#include "cycle/phases.h"

static void set_notice(Cycle *c, NodePatch *patch, const PendingReboot *wanted)
{
    const Node *node = &c->node;
    node_patch_undo_pending(patch, node);
    /* kured leaves these behind with no record. */
    if (c->settings->prefer_no_schedule_taint)
        node_patch_taint(patch, node, c->settings->prefer_no_schedule_taint, wanted->taint[0]);
    if (c->settings->annotate_nodes)
        strmap_set(&patch->annotations, KEY_KURED_IN_PROGRESS, NULL);

    if (wanted->annotated) {
        const char *earlier = strmap_get(&node->annotations, KEY_KURED_IN_PROGRESS);
        TimeText now = time_text_seconds(c->now.cluster);
        strmap_set(&patch->annotations, KEY_KURED_IN_PROGRESS, earlier ? earlier : now.text);
        strmap_set(&patch->annotations, KEY_KURED_MOST_RECENT, earlier ? earlier : now.text);
    }
    if (wanted->taint[0] || wanted->annotated) {
        patch->pending_edit = EDIT_SET;
        patch->pending = *wanted;
    }
}

static bool notice_is_current(const Cycle *c, const PendingReboot *wanted)
{
    const Settings *settings = c->settings;
    const Node *node = &c->node;
    if (!streq(node->pending.taint, wanted->taint) || node->pending.annotated != wanted->annotated)
        return false;
    /* A dry run takes back its own marks, but those of a kured beside it are not its business. */
    if (settings->dry_run)
        return true;
    if (settings->annotate_nodes &&
        strmap_has(&node->annotations, KEY_KURED_IN_PROGRESS) != wanted->annotated)
        return false;
    return !settings->prefer_no_schedule_taint ||
           node_has_taint(node, settings->prefer_no_schedule_taint) == (wanted->taint[0] != '\0');
}

void update_notice(Cycle *c)
{
    const Settings *settings = c->settings;
    Verdict need = cycle_need(c);
    if (need == VERDICT_NONE || (need == VERDICT_YES && !c->lock_known) ||
        c->node.pending.state == RECORD_NEWER)
        return;

    /* A pause takes them off too: it is how an uninstall gets the Nodes clean. */
    PendingReboot wanted = {.state = RECORD_OK};
    if (need == VERDICT_YES && !settings->dry_run && !c->lock.paused && !in_reboot_loop(c) &&
        window_is_open(c)) {
        wanted.annotated = settings->annotate_nodes;
        if (settings->prefer_no_schedule_taint)
            TEXT_COPY(wanted.taint, settings->prefer_no_schedule_taint);
    }

    NodePatch *patch = notice_is_current(c, &wanted) ? NULL : begin_node_write(c, ACTION_WRITE_NOTICE);
    if (patch)
        set_notice(c, patch, &wanted);
}
