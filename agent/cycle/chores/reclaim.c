#include "cycle/chores/reclaim.h"

#include "cycle/chores/stalls.h"
#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/core/standing.h"
#include "queue/limits.h"

#define ABANDONED_AFTER (2 * RENEW_SLOT_EVERY)

typedef struct Round {
    Stopwatch pause; /* Between two rounds. */
    size_t cursor;

    /* The slot as it stood before its Node was read. */
    bool looked;
    Usec looked_at, created, updated;
    RecordState rota;
    char node[256];
} Round;

/* A holder cannot renew its slot during an outage or while writes fail. An agent that has just started, or
 * has been idle until now, knows of neither. That matters only to a holder that would count as failed. */
static bool may_be_catching_up(const Facts *facts)
{
    return is_before(facts->now, facts->outages.settled) ||
           (facts->lock_write_failed.since_start &&
            time_since(facts, facts->lock_write_failed) < CAUGHT_UP_WITHIN) ||
           (facts->holder.history.health.verdict == HEALTH_PENDING &&
            time_watched_since(facts, facts->checkpoint_reached) < CAUGHT_UP_WITHIN / 2);
}

/* Why the slot should be freed, or NULL. Its Node was read after it was, at `looked_at`. */
static const char *cause_to_reclaim(const Facts *facts, const Settings *settings, const Slot *slot,
                                    Usec looked_at)
{
    const Node *node = &facts->holder;
    if (ttl_left(facts, slot) <= 0 && !is_before(facts->now, facts->outages.settled))
        return "its --lock-ttl has passed";
    /* The slot gives up its TTL just before the commit, which may not have followed. After an install, only
     * the record has one again. */
    const CycleRecord *record = &node->record;
    Usec began = record->installed ? record->installed : slot_start(slot);
    if (phase_outlasts_ttl(slot->phase) && (record->installed || !cycle_record_is_committed(record)) &&
        cycle_record_has_expired(record, facts->cluster_now - outage_time_since(facts, began)))
        return "its --lock-ttl has passed";
    if (slot->rota == RECORD_NEWER)
        return NULL;
    if (!node->name)
        return "its Node was deleted";
    if (slot->node_uid.text[0] && !id_equal(&slot->node_uid, &node->uid))
        return "its Node was replaced";

    Usec still_since = usec_max(slot_last_change(slot), node->history.restored);
    Usec release_delay = usec_max(settings->lock_release_delay, slot->release_delay * SECONDS);
    if (slot->rota != RECORD_ABSENT && !node_is_in_cycle(node) &&
        looked_at >= still_since + ABANDONED_AFTER + release_delay + outage_time_since(facts, still_since) &&
        !may_be_catching_up(facts))
        return "its Node is in no cycle and its agent has not released it";
    return NULL;
}

static Result reclaim(const Facts *facts, const Settings *settings, const Slot *slot, const char *cause)
{
    const Node *node = &facts->holder;
    Result result = write_lock(facts);
    lock_remove(&result.effect->lock, slot->node, slot->created);
    events_add(&result.events, EVENT_SLOT_RECLAIMED, &facts->node, "freed the slot of node %s, because %s",
               slot->node, cause);

    Failure failure;
    if (holder_has_failed(node, slot, &failure))
        count_as_failed(&result, facts, settings, &(Failures){.items = &failure, .count = 1});
    return result;
}

static Result judge(const Facts *facts, const Settings *settings, const Slot *slot, Usec looked_at)
{
    const Node *node = &facts->holder;
    Result removal = node->name ? note_removal(facts, node, slot) : done();
    if (removal.kind != DONE)
        return removal;
    const char *cause = cause_to_reclaim(facts, settings, slot, looked_at);
    if (cause)
        return reclaim(facts, settings, slot, cause);

    bool by_kured =
        slot->rota == RECORD_ABSENT && !node_is_in_cycle(node) && slot->created != SLOT_CREATED_UNKNOWN;
    Phase phase = by_kured ? PHASE_DRAINING : node->record.phase;
    Usec since = by_kured ? slot_start(slot) + settings->lock_release_delay : node->record.since;
    if (!node->name || !since || phase_is_open_ended(phase) ||
        timeout_left(facts, since, stall_time(settings, phase, since)) > -HOLDER_SPEAKS_WITHIN)
        return done();
    return report_stall(facts, settings, slot, node, phase,
                        phase == PHASE_REBOOTING ? "the node has not come back from its reboot"
                                                 : "the node still holds its slot, and its agent is silent");
}

static Usec time_until_worth_a_look(const Facts *facts, const Slot *slot)
{
    return slot_is_manual(slot) ? NEVER : time_until(facts, slot_last_change(slot) + LOOK_AFTER_STILL_FOR);
}

static Result look_at_next_holder(const Facts *facts, Round *round)
{
    const Lock *lock = &facts->lock;
    while (round->cursor < lock->count && time_until_worth_a_look(facts, &lock->slots[round->cursor]) > 0 &&
           round->cursor > 0)
        round->cursor++;
    if (round->cursor > 0 && round->cursor >= lock->count)
        *round = (Round){.pause = {true, facts->now}};

    Usec left = NEVER, every = is_coordinator(facts) ? ROUND_EVERY : ROUND_WITHOUT_QUEUE_EVERY;
    FOR_EACH (slot, lock->slots, lock->count)
        left = usec_min(left, time_until_worth_a_look(facts, slot));
    if (round->pause.running)
        left = usec_max(left, every - time_since(facts, round->pause.started));
    if (left > 0)
        return wait_for(left);

    const Slot *slot = &lock->slots[round->cursor];
    while (time_until_worth_a_look(facts, slot) > 0)
        slot = &lock->slots[++round->cursor];
    round->looked_at = facts->cluster_now;
    round->created = slot->created;
    round->updated = slot->updated;
    round->rota = slot->rota;
    TEXT_COPY(round->node, slot->node);
    Result result = act(EFFECT_READ_HOLDER);
    result.effect->subject = xstrdup(slot->node);
    return result;
}

STAGE(look_after_holders)
{
    Round *round = stage_memory(state, sizeof(*round));
    round->looked |= state->succeeded == EFFECT_BIT(EFFECT_READ_HOLDER);
    /* A node may have a slot and still wait for those ahead, with nobody left in the queue to look after
     * them. */
    bool uncoordinated = time_until(facts, facts->lock.coordinator.renewed + DORMANT_SILENT_AFTER) <= 0;
    bool waits = is_now(facts, PREPARING) ? uncoordinated && facts->census.in_cycle.count > 0
                                          : is_now(facts, QUEUED) && facts->outside_queue;
    bool on_its_own = waits && !facts->mistake[0];
    if (settings->dry_run || !(is_coordinator(facts) || on_its_own)) {
        *round = (Round){0};
        return done();
    }
    if (!facts->lock_known)
        return done();

    if (round->looked) {
        /* If the slot has changed since, what its Node showed may no longer be so. */
        const Slot *slot = lock_find(&facts->lock, round->node, round->created);
        bool current = slot && slot->updated == round->updated && slot->rota == round->rota &&
                       facts->cluster_now < round->looked_at + ROUND_EVERY;
        Result result = current ? judge(facts, settings, slot, round->looked_at) : done();
        if (result.kind != DONE)
            return result;
        round->looked = false;
        round->cursor += slot ? 1 : 0;
    }
    return look_at_next_holder(facts, round);
}
