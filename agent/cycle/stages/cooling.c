#include "cycle/stages/cooling.h"

#include "cycle/limits.h"

static bool was_restored(const Facts *facts, const Slot *slot)
{
    if (history_covers(facts, slot))
        return facts->node.history.restored;
    /* The slot of an earlier Node of this name. */
    if (slot->node_uid.text[0] && !id_equal(&slot->node_uid, &facts->node.uid))
        return false;
    return has_reached(facts, AT_BOOTED) || has_reached(facts, AT_KUREDS_SLOT) ||
           (slot->rota == RECORD_OK && !id_equal(&slot->boot_id, &facts->boot_id));
}

bool is_cooling(const Facts *facts)
{
    const Slot *slot = own_slot(facts);
    return facts->checkpoint == AT_RESTORED && slot && was_restored(facts, slot) &&
           time_until(facts, slot_expiry(slot)) > 0;
}

Result until_expiry(const Facts *facts, Result wait)
{
    const Slot *slot = own_slot(facts);
    return slot ? with_wake(wait, time_until(facts, slot_expiry(slot))) : wait;
}

Usec time_since_restoration(const Facts *facts)
{
    return history_covers(facts, own_slot(facts)) ? facts->cluster_now - facts->node.history.restored
                                                  : time_since(facts, facts->checkpoint_reached);
}

STAGE(await_daemonset_pods)
{
    /* A slot would list pods that come before the hook. */
    if (!lock_was_tried(facts))
        return wait_for_change();
    const Slot *slot = own_slot(facts);
    Usec left = is_cooling(facts) ? settings->daemonset_ready_timeout - time_since_restoration(facts) : 0;
    if (left <= 0 || slot->daemons.count == 0)
        return done();

    Verdict listed = answer_since(facts, settings, CHECK_DAEMONS, state->entered);
    char missing[MESSAGE_SIZE / 2] = "";
    FOR_EACH (before, slot->daemons.pairs, slot->daemons.count) {
        /* For some seconds after a boot, the pod still shows its old container as Ready. */
        const char *container = listed == VERDICT_YES ? strmap_get(&facts->daemons, before->key) : NULL;
        if (!container || (container[0] && streq(container, before->value)))
            TEXT_LIST_ADD(missing, before->key);
    }
    if (!missing[0])
        return done();

    Usec interval = usec_min(PODS_POLL_FIRST + time_since_restoration(facts) / 10, PODS_POLL_MOST);
    Result poll =
        until_expiry(facts, with_wake(ask_every(facts, CHECK_DAEMONS, state->entered, interval), left));
    if (listed == VERDICT_NONE)
        return poll;
    return with_status(poll, REASON_COOLING,
                       "waiting up to %s for the pods of these DaemonSets to be Ready again: %s",
                       duration_text(settings->daemonset_ready_timeout).text, missing);
}

STAGE(await_release_delay)
{
    if (!is_cooling(facts))
        return done();
    Usec left = settings->lock_release_delay - time_since_restoration(facts);
    return with_status(until_expiry(facts, wait_for(left)), REASON_COOLING,
                       "keeping the slot until %s, for --lock-release-delay",
                       time_text_seconds(facts->cluster_now + left).text);
}

STAGE(release_slot)
{
    const Slot *slot = own_slot(facts);
    const History *history = &facts->node.history;
    if (!slot)
        return wait_for_change();

    Result result = write_lock(facts);
    Lock *lock = &result.effect->lock;
    lock_remove(lock, slot->node, slot->created);
    if (!history_covers(facts, slot))
        return result;
    events_add(&result.events, EVENT_LOCK_RELEASED, &facts->node, "released the slot");
    /* A reboot that succeeds ends a run of failures. */
    if (history->restored && history->restored == history->last_reboot)
        strmap_clear(&lock->failed);
    return result;
}
