/* Looking after the holders: freeing the slots of those that are gone, and reporting those that stall.
 * One waiter does it, named on the DaemonSet, so that the cost does not grow with the fleet. */
#include "cycle/phases.h"

/* Short turns need no witness. With ROUND_EVERY, these keep a reclaim within 20 s. */
#define VOLUNTEER_AFTER (3 * SECONDS)
#define VOLUNTEER_LEAD (400 * MILLISECONDS)
#define ROUND_EVERY (8 * SECONDS)
/* The witness may be gone too, so the office changes hands while a slot stands still. */
#define TERM (2 * MINUTES)
#define ABANDONED_AFTER (2 * MINUTES)
/* A holder that is up knows more about its stall, so it gets to speak first. */
#define HOLDER_SPEAKS_WITHIN (15 * SECONDS)

bool is_witness(const Cycle *c)
{
    return streq(c->lock.coordinator, c->settings->node_id);
}

bool become_witness(Cycle *c, Usec blocked_since)
{
    Lock *lock = begin_lock_write(c);
    if (!lock)
        return false;
    str_replace(&lock->coordinator, c->settings->node_id);
    lock->coordinator_since = c->now.cluster;
    lock->blocked_since = blocked_since;
    return true;
}

static Usec stillest_slot_since(const Lock *lock)
{
    Usec since = NEVER;
    FOR_EACH (slot, lock->slots, lock->count)
        if (slot->created)
            since = usec_min(since, slot_last_change(slot));
    return since;
}

static void volunteer(Cycle *c)
{
    Coordinator *coordinator = &c->coordinator;
    Usec still_since = stillest_slot_since(&c->lock);
    /* A time in the future is no witness's. */
    bool vacant = !c->lock.coordinator || c->lock.coordinator_since > c->now.cluster + TERM;
    if (still_since == NEVER ||
        !(vacant || cluster_time_reached(c, usec_max(still_since, c->lock.coordinator_since) + TERM))) {
        coordinator->volunteer_at = 0;
        return;
    }
    if (!coordinator->volunteer_at)
        coordinator->volunteer_at = c->now.local + VOLUNTEER_AFTER + skewed_delay(c, VOLUNTEER_LEAD);

    if (local_time_reached(c, coordinator->volunteer_at) && become_witness(c, 0))
        coordinator->volunteer_at = coordinator->next_round = 0;
}

/* Why the slot should be freed, or NULL. `node` was read after `slot` was. */
static const char *cause_to_reclaim(Cycle *c, const Slot *slot, const Node *node)
{
    if (c->now.cluster >= slot_expiry(slot))
        return "its --lock-ttl has passed";
    if (slot->rota == RECORD_NEWER)
        return NULL;
    if (!node->name)
        return "its Node was deleted";
    if (slot->node_uid.text[0] && !id_equal(&slot->node_uid, &node->uid))
        return "its Node was replaced";

    Usec still_since = usec_max(slot_last_change(slot), node->history.restored);
    if (slot->rota != RECORD_ABSENT && !node_is_in_cycle(node) &&
        c->coordinator.looked_at >= still_since + ABANDONED_AFTER + c->settings->lock_release_delay)
        return "its Node is in no cycle and its agent has not released it";
    return NULL;
}

static void reclaim(Cycle *c, const Slot *slot, const Node *node, const char *cause)
{
    Lock *lock = begin_lock_write(c);
    if (!lock)
        return;
    lock_remove(lock, slot->node, slot->created);
    announce_on_success(c, EVENT_SLOT_RECLAIMED, NULL, "freed the slot of node %s, because %s", slot->node,
                        cause);

    bool same_node = node->name && (!slot->node_uid.text[0] || id_equal(&slot->node_uid, &node->uid));
    bool committed = same_node ? node_has_not_come_back(node) : slot->phase == PHASE_REBOOTING;
    CLEAR(strmap_clear) StrMap failed = {0};
    if (committed)
        strmap_set(&failed, same_node ? node->uid.text : slot->node_uid.text, slot->node);
    write_off(c, lock, &failed);
}

static void judge(Cycle *c, const Slot *slot, const Node *node)
{
    const char *cause = cause_to_reclaim(c, slot, node);
    if (cause) {
        reclaim(c, slot, node, cause);
        return;
    }

    const CycleRecord kured = {.phase = PHASE_DRAINING,
                               .since = slot->created + c->settings->lock_release_delay};
    const CycleRecord *record =
        slot->rota == RECORD_ABSENT && !node_is_in_cycle(node) ? &kured : &node->record;
    if (!node->name || !record->since || c->now.cluster - HOLDER_SPEAKS_WITHIN < stall_time(c, record))
        return;
    report_stall(c, slot, node, record->phase,
                 record->phase == PHASE_REBOOTING ? "the node has not come back from its reboot"
                                                  : "the node still holds its slot, and its agent is silent");
}

void witness_holders(Cycle *c)
{
    Coordinator *coordinator = &c->coordinator;
    if (c->settings->dry_run || !c->lock_known || c->action.kind != ACTION_NONE)
        return;
    if (!is_witness(c)) {
        coordinator->looked = false;
        volunteer(c);
        return;
    }

    if (coordinator->looked) {
        /* If the slot has changed since, what its Node showed may no longer be so. */
        const Slot *slot = lock_find(&c->lock, coordinator->slot.node, coordinator->slot.created);
        if (slot && slot->updated == coordinator->slot.updated && slot->rota == coordinator->slot.rota &&
            c->now.cluster < coordinator->looked_at + ROUND_EVERY)
            judge(c, slot, &coordinator->node);
        if (c->action.kind != ACTION_NONE)
            return;
        coordinator->looked = false;
        coordinator->cursor += slot ? 1 : 0;
    }

    if (stillest_slot_since(&c->lock) == NEVER)
        return;
    while (coordinator->cursor < c->lock.count && !c->lock.slots[coordinator->cursor].created)
        coordinator->cursor++;
    if (coordinator->cursor >= c->lock.count) {
        coordinator->cursor = 0;
        coordinator->next_round = c->now.local + ROUND_EVERY;
    }
    if (!local_time_reached(c, coordinator->next_round) || !begin(c, ACTION_READ_HOLDER))
        return;
    slot_clear(&coordinator->slot);
    node_clear(&coordinator->node);
    coordinator->slot = slot_copy(&c->lock.slots[coordinator->cursor]);
    coordinator->looked_at = c->now.cluster;
    c->action.holder = xstrdup(coordinator->slot.node);
    c->on_success = &coordinator->looked;
}
