#include "cycle/chores/pending_reboot.h"

#include "records/kured.h"

static bool is_current(const Node *node, const Settings *settings, const PendingReboot *wanted)
{
    if (!streq(node->pending.taint, wanted->taint) || node->pending.annotated != wanted->annotated)
        return false;
    if (settings->annotate_nodes && kured_shows_reboot(node) != wanted->annotated)
        return false;
    return !settings->prefer_no_schedule_taint ||
           node_has_taint(node, settings->prefer_no_schedule_taint) == (wanted->taint != NULL);
}

STAGE(update_pending_reboot)
{
    const Node *node = &facts->node;
    Answer reboot = reboot_need(facts), need = facts->purpose == PURPOSE_UPDATE ? facts->need : reboot;
    if (node->record.state != RECORD_ABSENT || need == ANSWER_NONE ||
        (need == ANSWER_YES && !facts->lock_known) || node->pending.state == RECORD_NEWER ||
        !releases_may_act_on(&facts->releases, node->pending.lock))
        return done();

    /* A pause takes them off too: it is how an uninstall gets the Nodes clean. */
    bool allowed = need == ANSWER_YES && !lock_pause(&facts->lock, facts->cluster_now).set &&
                   !facts->mistake[0] && !in_reboot_loop(facts, settings);
    PendingReboot wanted = {.state = RECORD_OK, .lock = facts->releases.own_lock};
    if (allowed && window_allows(facts)) {
        wanted.annotated = settings->annotate_nodes && reboot == ANSWER_YES;
        wanted.taint = settings->prefer_no_schedule_taint;
    }
    if (is_current(node, settings, &wanted))
        return with_wake(done(), allowed ? time_until(facts, facts->window_changes_at) : NEVER);

    Result result = write_node(facts);
    NodePatch *patch = &result.effect->patch;
    node_patch_undo_pending(patch, node);
    /* By the settings too, since kured leaves these behind with no record. */
    if (settings->prefer_no_schedule_taint)
        node_patch_taint(patch, node, settings->prefer_no_schedule_taint, wanted.taint);
    if (settings->annotate_nodes)
        kured_show_reboot(patch, node, wanted.annotated, facts->cluster_now);
    if (wanted.taint || wanted.annotated) {
        patch->pending_edit = EDIT_SET;
        patch->pending = pending_reboot_copy(&wanted);
    }
    return result;
}
