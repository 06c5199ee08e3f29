/* The start of draining: a slot is held, and the Node is still untouched. */
#include "cycle/phases.h"

#define FRESH_FOR (5 * SECONDS)
#define RECOUNT_FIRST (1 * SECONDS)
#define RECOUNT_MOST (15 * SECONDS)
/* While this node keeps the slot no other lists the Nodes. But one that is unavailable itself might go. */
#define KEEP_SLOT_WHILE_UNHEALTHY (1 * MINUTES)

/* Lets others go, and tries again later. */
static void stand_aside(Cycle *c, const Slot *slot, const char *cause)
{
    TEXT_COPY(c->aside_cause, cause);
    c->aside_until = c->now.local + recheck_interval(c);
    say(c, REASON_BLOCKED, "%s", c->aside_cause);
    release_slot(c, slot);
}

static bool too_many_failed(Cycle *c, const Slot *slot)
{
    CLEAR(strmap_clear) StrMap failed = strmap_copy(&c->lock.failed);
    strmap_merge(&failed, &c->census.failed);
    if (failed.count <= (size_t)c->settings->max_failed_nodes)
        return false;
    /* On the DaemonSet every waiter sees it, without taking the slot to find out. */
    Lock *lock = release_slot(c, slot);
    if (lock)
        write_off(c, lock, &failed);
    return true;
}

static bool cluster_can_spare_node(Cycle *c, const Slot *slot)
{
    const Census *census = &c->census;
    if (!know_census(c, c->turn.claimed)) {
        if (refusal(c, ACTION_LIST_NODES) && c->action.kind == ACTION_NONE)
            stand_aside(c, slot, refusal(c, ACTION_LIST_NODES));
        return false;
    }
    if (too_many_failed(c, slot))
        return false;

    char cause[MESSAGE_SIZE];
    Usec waited = census->taken_at - c->turn.claimed;
    if (census->in_cycle.count >= c->settings->concurrency) {
        say(c, REASON_WAITING_FOR_LOCK,
            "this node has a slot, but waits for nodes that are still in a cycle: %s",
            census->in_cycle.names);
    } else if (census->other_zone.count > 0) {
        say(c, REASON_WAITING_FOR_LOCK, "this node has a slot, but waits for nodes with another %s: %s",
            c->settings->topology_key, census->other_zone.names);
    } else if (!census_spares_control_plane(census, cause)) {
        stand_aside(c, slot, cause);
        return false;
    } else if (!census_spares_one_more(census, cause)) {
        say(c, REASON_BLOCKED, "%s", cause);
        if (waited >= usec_min(KEEP_SLOT_WHILE_UNHEALTHY, c->settings->period)) {
            stand_aside(c, slot, cause);
            return false;
        }
    } else {
        return true;
    }

    if (local_time_reached(c, census->taken_at + usec_min(RECOUNT_FIRST + waited / 4, RECOUNT_MOST)))
        know_census(c, c->now.local);
    return false;
}

/* After a wait for others or for the hook, the gates' answers and the census are old. */
static bool still_safe(Cycle *c, const Slot *slot)
{
    Turn *turn = &c->turn;
    if (!turn->gates_asked && c->now.local <= turn->gates_passed + FRESH_FOR)
        return true;

    Check blocker;
    Verdict verdict = ask_gates(c, stage_reached(c, &turn->gates_asked), false, &blocker);
    if (verdict == VERDICT_NO)
        release_slot(c, slot);
    if (verdict != VERDICT_YES || !know_census(c, turn->gates_asked))
        return false;
    turn->gates_passed = c->now.local;
    turn->gates_asked = 0;
    return true;
}

static void record_change(Changes *changes, const StrMap *current, const char *key, const char *value)
{
    strmap_set(&changes->set, key, value);
    strmap_set(&changes->earlier, key, strmap_get(current, key));
}

static void mark_node(Cycle *c, const Slot *slot)
{
    NodePatch *patch = begin_node_write(c, ACTION_WRITE_NODE);
    if (!patch)
        return;

    const Node *node = &c->node;
    CycleRecord record = {
        .phase = PHASE_DRAINING,
        .boot_id = c->boot_id,
        .node_uid = node->uid,
        .cycle = slot->created,
        .since = c->now.cluster,
        .expires = slot->ttl > 0 ? slot_expiry(slot) : 0,
    };
    /* Kubernetes takes any value but "false", and Calico only this one. */
    if (c->settings->exclude_from_load_balancers)
        record_change(&record.labels, &node->labels, KEY_NO_LOAD_BALANCERS, "true");
    FOR_EACH (label, c->settings->pre_reboot_labels.pairs, c->settings->pre_reboot_labels.count)
        record_change(&record.labels, &node->labels, label->key, label->value);
    /* An empty node is just what an autoscaler removes. */
    record_change(&record.annotations, &node->annotations, KEY_AUTOSCALER_KEEP, "true");
    record_change(&record.annotations, &node->annotations, KEY_KARPENTER_KEEP, "true");

    strmap_merge(&patch->labels, &record.labels.set);
    strmap_merge(&patch->annotations, &record.annotations.set);
    node_patch_set_record(patch, record);
    c->turn.mark_tried = true;
}

void claim_turn(Cycle *c, const Slot *slot)
{
    if (!follow_lock(c))
        return;
    stage_reached(c, &c->turn.claimed);
    if (cycle_need(c) != VERDICT_YES || gate_is_closed(c) || cluster_time_reached(c, slot_expiry(slot))) {
        release_slot(c, slot);
        return;
    }
    keep_slot_alive(c, slot, PHASE_DRAINING);
    if (!cluster_can_spare_node(c, slot))
        return;

    Verdict hook = ask(c, CHECK_PRE_DRAIN_HOOK, c->turn.claimed);
    if (hook == VERDICT_NONE) {
        if (check_is_slow(c, CHECK_PRE_DRAIN_HOOK))
            say(c, REASON_DRAINING, "running the pre-drain hook");
        return;
    }
    if (hook != VERDICT_YES)
        stand_aside(c, slot, answer_detail(c, CHECK_PRE_DRAIN_HOOK));
    else if (c->turn.mark_tried && refusal(c, ACTION_WRITE_NODE))
        stand_aside(c, slot, refusal(c, ACTION_WRITE_NODE));
    else if (still_safe(c, slot))
        mark_node(c, slot);
}
