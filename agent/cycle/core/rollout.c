#include "cycle/core/rollout.h"

#include "queue/limits.h"

static const char *nodes(size_t count)
{
    return count == 1 ? "node" : "nodes";
}

void rollout_note_turn(Result *write, const Facts *facts)
{
    if (!STORED_PURPOSES[facts->purpose].of_rollout)
        return;
    Rollout *rollout = &lock_edit_coordinator(&write->effect->lock)->rollout;
    size_t waiting = (size_t)usec_max(facts->lock.coordinator.tickets, 1);
    bool forgotten =
        !lock_has_holders(&facts->lock) && facts->cluster_now > rollout->updated + ROLLOUT_FORGOTTEN_AFTER;
    if (!rollout->started || forgotten) {
        *rollout = (Rollout){.started = facts->cluster_now};
        events_add(&write->events, EVENT_ROLLOUT_STARTED, &facts->node,
                   "A rollout has started with node %s. %s is needed on %zu %s.", facts->node.name,
                   facts->purpose == PURPOSE_UPDATE ? "An update" : "A reboot", waiting, nodes(waiting));
    }
    rollout->updated = facts->cluster_now;
}

static void count_turn(Rollout *rollout, const Facts *facts, const Slot *slot)
{
    const Health *health = &facts->node.history.health;
    if (health->cycle != slot->created)
        rollout->rolled_back += history_covers(facts, slot);
    else if (health->verdict == HEALTH_PASSED && history_judges_rollout(&facts->node.history))
        rollout->passed++;
    else
        rollout->failed++;
}

void rollout_note_end_of_turn(Result *write, const Facts *facts, const Slot *slot)
{
    Lock *lock = &write->effect->lock;
    if (!lock->coordinator.rollout.started)
        return;

    Rollout *rollout = &lock_edit_coordinator(lock)->rollout;
    rollout->updated = facts->cluster_now;
    if (STORED_PURPOSES[cycle_purpose(facts)].of_rollout)
        count_turn(rollout, facts, slot);
    /* A node that still needs its reboot becomes the coordinator, and knows whether it will try again soon.
     */
    if (!lock->coordinator.node[0] && !lock_has_holders(lock) && facts->need != ANSWER_YES)
        rollout_end(write, facts, 0);
}

bool rollout_is_over(const Facts *facts, const Order *order)
{
    if (!facts->lock.coordinator.rollout.started || lock_has_holders(&facts->lock))
        return false;
    FOR_EACH (place, order->places, order->count)
        if (ticket_is_ready(&place->entry->ticket, facts->cluster_now + ROLLOUT_WAITS_FOR) &&
            place->entry->misses == 0)
            return false;
    return true;
}

int rollout_failed_count(const Lock *lock)
{
    const Rollout *rollout = &lock->coordinator.rollout;
    int listed = 0;
    FOR_EACH (failure, lock->failed.items, lock->failed.count)
        listed += failure->cycle >= rollout->started;
    return (int)usec_max(rollout->failed, listed);
}

void rollout_end(Result *write, const Facts *facts, size_t left)
{
    Lock *lock = &write->effect->lock;
    Rollout *rollout = &lock_edit_coordinator(lock)->rollout;
    Usec length = usec_max(facts->cluster_now - rollout->started, 0);
    events_add(&write->events, EVENT_ROLLOUT_ENDED, &facts->node,
               "The rollout has ended after %s: %d passed, %d failed, %d rolled back, %zu still waiting.",
               duration_text(length - length % SECONDS).text, rollout->passed, rollout_failed_count(lock),
               rollout->rolled_back, left);
    *rollout = (Rollout){0};
}
