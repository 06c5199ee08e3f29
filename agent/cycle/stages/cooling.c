#include "cycle/stages/cooling.h"

#include "cycle/core/handover.h"
#include "cycle/core/limits.h"
#include "cycle/core/rollout.h"

static bool was_restored(const Facts *facts, const Slot *slot)
{
    if (history_covers(facts, slot))
        return facts->node.history.restored;
    /* The reboot was another release's, or the slot is that of an earlier Node of this name. */
    if (other_releases_cycle(facts) ||
        (slot->node_uid.text[0] && !id_equal(&slot->node_uid, &facts->node.uid)))
        return false;
    return has_been(facts, RETURNING | TAKING_OVER) ||
           (slot->rota == RECORD_OK && !id_equal(&slot->boot_id, &facts->boot_id));
}

bool is_cooling(const Facts *facts)
{
    const Slot *slot = own_slot(facts);
    return is_now(facts, ENDING) && slot && was_restored(facts, slot) && ttl_left(facts, slot) > 0;
}

Result until_expiry(const Facts *facts, Result wait)
{
    const Slot *slot = own_slot(facts);
    return slot ? with_wake(wait, ttl_left(facts, slot)) : wait;
}

Usec time_since_restoration(const Facts *facts)
{
    return history_covers(facts, own_slot(facts)) ? facts->cluster_now - facts->node.history.restored
                                                  : time_since(facts, facts->checkpoint_reached);
}

static Result keep_slot(const Facts *facts, const Settings *settings, Usec before_ttl)
{
    if (!is_cooling(facts) || revert_need(facts) == ANSWER_YES)
        return done();
    const Health *health = &facts->node.history.health;
    Usec calm_for = health->verdict == HEALTH_PENDING ? facts->cluster_now - health->last_crash : NEVER;
    Usec left = settings->lock_release_delay - usec_min(time_since_restoration(facts), calm_for);
    Usec at_most = ttl_left(facts, own_slot(facts)) - before_ttl;
    return with_status(wait_for(usec_min(left, at_most)), REASON_COOLING,
                       "keeping the slot until %s, for --lock-release-delay",
                       time_text_seconds(facts->cluster_now + left).text);
}

STAGE(await_release_delay)
{
    return keep_slot(facts, settings, JUDGE_BEFORE_TTL);
}

STAGE(finish_release_delay)
{
    return keep_slot(facts, settings, 0);
}

/* Nodes that failed before this one needed its reboot belong to an earlier rollout, which this pass ends. One
 * that did not come back has failed when its TTL passed. */
static void forget_earlier_failures(const Facts *facts, const Settings *settings, Failures *failed)
{
    Usec needed_since = facts->node.history.health.needed_since + START_TIME_RESOLUTION;
    for (size_t i = failed->count; i-- > 0;)
        if (failed->items[i].cycle + (failed->items[i].booted ? UNHEALTHY_COUNTS_FOR : settings->lock_ttl) <
            needed_since)
            failures_remove(failed, i);
}

STAGE(free_slot)
{
    const Slot *slot = own_slot(facts);
    const History *history = &facts->node.history;
    if (!slot)
        return wait_for_change();
    /* Read the lock again, since nothing watches it after a boot and a coordinator will have changed it. */
    if (facts->lock_known && facts->lock.coordinator.node[0] &&
        time_since(facts, facts->lock_seen) > LOCK_READ_FRESH_FOR)
        return act(EFFECT_READ_LOCK);

    Result result = write_lock(facts);
    Lock *lock = &result.effect->lock;
    lock_remove(lock, slot->node, slot->created);
    rollout_note_end_of_turn(&result, facts, slot);
    if (!history_covers(facts, slot))
        return result;
    coordinator_relieve(lock, facts);
    events_add(&result.events, EVENT_SLOT_FREED, &facts->node, "released the slot");
    if (history->health.verdict == HEALTH_PASSED && history->health.cycle == slot->created &&
        history_judges_rollout(history) && !lock_halts(lock, settings->max_failed_nodes))
        forget_earlier_failures(facts, settings, &lock->failed);
    return result;
}
