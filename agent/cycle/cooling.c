/* Cooling: the Node is unmarked. After a reboot the slot is kept a while; otherwise it goes at once. */
#include "cycle/phases.h"

#define DAEMONS_POLL (1 * SECONDS)
#define DAEMONS_POLL_MOST (10 * SECONDS)
#define HOOK_POLL (10 * SECONDS)
/* A shorter wait is not worth a write that every waiter has to read. */
#define SHOW_IN_LOCK_AFTER (3 * SECONDS)

static bool daemons_are_back(Cycle *c, const Slot *slot, Usec restored)
{
    Turn *turn = &c->turn;
    if (turn->daemons_back || slot->daemons.count == 0 ||
        cluster_time_reached(c, restored + c->settings->daemonset_ready_timeout))
        return true;

    Usec interval = usec_min(DAEMONS_POLL + (c->now.cluster - restored) / 10, DAEMONS_POLL_MOST);
    Verdict listed = ask_every(c, CHECK_DAEMONS, stage_reached(c, &turn->cooling), interval);
    if (listed == VERDICT_NONE)
        return false;

    char missing[MESSAGE_SIZE / 2] = "";
    FOR_EACH (before, slot->daemons.pairs, slot->daemons.count) {
        /* For some seconds after a boot, the pod still shows its old container as Ready. */
        const char *container = listed == VERDICT_YES ? strmap_get(&c->daemons, before->key) : NULL;
        if (!container || (container[0] && streq(container, before->value)))
            TEXT_LIST_ADD(missing, before->key);
    }
    turn->daemons_back = !missing[0];
    if (!turn->daemons_back)
        say(c, REASON_COOLING, "waiting up to %s for the pods of these DaemonSets to be Ready again: %s",
            duration_text(c->settings->daemonset_ready_timeout).text, missing);
    return turn->daemons_back;
}

/* History says that it is due, so that it runs even if the slot was lost. `slot` is NULL then. */
static bool hook_has_passed(Cycle *c, const Slot *slot)
{
    History history = c->node.history;
    if (!history.hook_due && (!slot || history_covers(c, slot)))
        return true;

    Usec since = stage_reached(c, &c->turn.cooling);
    Verdict verdict = ask(c, CHECK_POST_REBOOT_HOOK, since);
    NodePatch *patch;
    if (verdict == VERDICT_NONE) {
        say(c, REASON_COOLING, "running the post-reboot hook");
    } else if (verdict != VERDICT_YES) {
        ask_every(c, CHECK_POST_REBOOT_HOOK, since, usec_min(HOOK_POLL, c->settings->period));
        say(c, REASON_COOLING, "%s", answer_detail(c, CHECK_POST_REBOOT_HOOK));
    } else if (!history.hook_due) {
        return true;
    } else if ((patch = begin_node_write(c, ACTION_WRITE_NODE))) {
        history.hook_due = false;
        node_patch_set_history(patch, &c->node, &history);
    }
    return false;
}

/* When the node was restored from the slot's reboot, in cluster time, or 0 if there was none. */
static Usec restored_at(Cycle *c, const Slot *slot)
{
    if (history_covers(c, slot))
        return c->node.history.restored;
    if (!c->turn.restoring && (slot->rota != RECORD_OK || id_equal(&slot->boot_id, &c->boot_id)))
        return 0;
    return stage_reached(c, &c->turn.cooling) - c->now.local + c->now.cluster;
}

static bool may_release(Cycle *c, const Slot *slot, Usec restored)
{
    if (cluster_time_reached(c, slot_expiry(slot)))
        return true;

    bool healthy = daemons_are_back(c, slot, restored) && hook_has_passed(c, slot);
    if (healthy && cluster_time_reached(c, restored + c->settings->lock_release_delay))
        return true;

    if (healthy)
        say(c, REASON_COOLING, "keeping the slot until %s, for --lock-release-delay",
            time_text_seconds(restored + c->settings->lock_release_delay).text);
    if (slot->rota == RECORD_OK && slot->phase != PHASE_COOLING) {
        if (cluster_time_reached(c, restored + SHOW_IN_LOCK_AFTER))
            write_own_slot(c, PHASE_COOLING);
    } else if (slot->rota == RECORD_OK && !healthy) {
        keep_slot_alive(c, slot, PHASE_COOLING);
    }
    return false;
}

/* The slot of an earlier Node of this name. */
static void release_for_predecessor(Cycle *c, const Slot *slot)
{
    Lock *lock = release_slot(c, slot);
    if (!lock || slot->phase != PHASE_REBOOTING)
        return;
    CLEAR(strmap_clear) StrMap failed = {0};
    strmap_set(&failed, slot->node_uid.text, slot->node);
    write_off(c, lock, &failed);
}

void cool_down(Cycle *c, const Slot *slot)
{
    if (!slot) {
        /* With a slot, DaemonSet pods would come before the hook. */
        if (lock_was_tried(c))
            hook_has_passed(c, NULL);
        return;
    }

    enter_turn(c, slot->created);
    if (slot->node_uid.text[0] && !id_equal(&slot->node_uid, &c->node.uid)) {
        release_for_predecessor(c, slot);
        return;
    }

    Usec restored = restored_at(c, slot);
    if (restored && !may_release(c, slot, restored))
        return;

    if (refusal(c, ACTION_WRITE_LOCK))
        say(c, REASON_COOLING, "%s", refusal(c, ACTION_WRITE_LOCK));
    Lock *lock = release_slot(c, slot);
    if (!lock || slot->created != c->node.history.cycle)
        return;
    announce_on_success(c, EVENT_LOCK_RELEASED, NULL, "released the slot");
    /* A reboot that succeeds ends a run of failures. */
    if (restored && c->node.history.last_reboot == restored)
        strmap_clear(&lock->failed);
}
