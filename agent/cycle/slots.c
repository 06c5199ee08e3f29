/* Taking, keeping and giving back a slot in the lock. */
#include "cycle/phases.h"

/* Half of the time after which a witness takes an unmarked holder for gone. */
#define RENEW_EVERY (1 * MINUTES)

const Slot *own_slot(const Cycle *c)
{
    FOR_EACH (slot, c->lock.slots, c->lock_known ? c->lock.count : 0)
        if (streq(slot->node, c->settings->node_id))
            return slot;
    return NULL;
}

bool slot_is_free(const Cycle *c)
{
    if (c->lock.count >= (size_t)c->settings->concurrency)
        return false;
    FOR_EACH (slot, c->lock.slots, c->lock.count)
        if (!may_be_down_with(c->settings, &c->node, slot->zone))
            return false;
    return true;
}

Slot *write_own_slot(Cycle *c, Phase phase)
{
    Lock *lock = begin_lock_write(c);
    if (!lock)
        return NULL;

    const Settings *settings = c->settings;
    const Slot *old = lock_find(lock, settings->node_id, c->turn.cycle);
    Slot slot = old ? slot_copy(old)
                    : (Slot){.node = xstrdup(settings->node_id),
                             .created = c->turn.cycle,
                             .ttl = settings->lock_ttl,
                             .unschedulable = c->node.unschedulable};
    /* New, or kured has rewritten it without our part. */
    if (slot.rota != RECORD_OK) {
        slot.rota = RECORD_OK;
        slot.boot_id = c->boot_id;
        slot.node_uid = c->node.uid;
        str_replace(&slot.zone, zone_of(settings, &c->node));
        FOR_EACH (label, settings->pre_reboot_labels.pairs, settings->pre_reboot_labels.count)
            strmap_set(
                &slot.labels, label->key,
                strmap_get(c->turn.marked ? &c->node.record.labels.earlier : &c->node.labels, label->key));
    }
    free(TAKE(slot.text));
    slot.phase = phase;
    slot.updated = old ? c->now.cluster : 0;
    /* By now the reply to the first write has brought a current one. */
    slot.fleet_size = old ? c->fleet_size : 0;
    lock_put(lock, slot);

    lock->blocked_since = 0;
    if (is_witness(c))
        lock_resign_coordinator(lock);
    return lock_find(lock, settings->node_id, c->turn.cycle);
}

void keep_slot_alive(Cycle *c, const Slot *slot, Phase phase)
{
    if (slot->created && cluster_time_reached(c, slot_last_change(slot) + RENEW_EVERY))
        write_own_slot(c, phase);
}

Lock *release_slot(Cycle *c, const Slot *slot)
{
    /* A hook that is still running has lost its cause. */
    c->step.tickets[CHECK_PRE_DRAIN_HOOK] = 0;
    c->step.tickets[CHECK_PRE_REBOOT_HOOK] = 0;
    /* Never again within this cycle, even if the release fails for a while. */
    c->turn.finished = c->turn.marked = true;

    Lock *lock = begin_lock_write(c);
    if (lock)
        lock_remove(lock, slot->node, slot->created);
    return lock;
}

void describe_halt(const Cycle *c, const Lock *lock, char message[MESSAGE_SIZE])
{
    char cause[MESSAGE_SIZE / 2] = "";
    FOR_EACH (node, lock->failed.pairs, lock->failed.count)
        TEXT_LIST_ADD(cause, node->value);
    if (!record_is_usable(lock->failed_state))
        TEXT_FORMAT(cause, "the count of failed nodes %s", record_problem(lock->failed_state));
    else
        TEXT_FORMAT(cause, "more nodes than --max-failed-nodes=%d never came back from their reboot: %s",
                    c->settings->max_failed_nodes, cause);
    text_format(message, MESSAGE_SIZE,
                "the rollout is halted, because %s; to resume, run \"kubectl rota resume\" or remove the "
                "annotation %s from the DaemonSet %s/%s",
                cause, KEY_FAILED_NODES, c->settings->ds_namespace, c->settings->ds_name);
}

void write_off(Cycle *c, Lock *lock, const StrMap *nodes)
{
    bool was_halted = lock_halts(lock, c->settings->max_failed_nodes);
    strmap_merge(&lock->failed, nodes);
    if (was_halted || !lock_halts(lock, c->settings->max_failed_nodes))
        return;
    char message[MESSAGE_SIZE];
    describe_halt(c, lock, message);
    announce_on_success(c, EVENT_HALTED, NULL, "%s", message);
}
