#include "queue/coordinator.h"

#include "cycle/chores/stalls.h"
#include "cycle/limits.h"
#include "cycle/slots.h"
#include "queue/crowd.h"

/* Short turns need no coordinator. With ROUND_EVERY, these keep a reclaim within 20 s. */
#define VOLUNTEER_AFTER (3 * SECONDS)
#define VOLUNTEER_LEAD (400 * MILLISECONDS)
#define ROUND_EVERY (8 * SECONDS)
/* The coordinator may be gone too, so another takes over while a slot stands still. */
#define TERM (2 * MINUTES)
#define ABANDONED_AFTER (2 * RENEW_SLOT_EVERY)
/* A holder that is up knows more about its stall, so it gets to speak first. */
#define HOLDER_SPEAKS_WITHIN (15 * SECONDS)

typedef struct Coordinating {
    Stopwatch vacancy;
    Usec volunteer_after;
    Stopwatch pause; /* Between two rounds. */
    size_t cursor;

    /* The slot as it stood before its Node was read. */
    bool looked;
    Usec looked_at, created, updated;
    RecordState rota;
    char node[256];
} Coordinating;

bool is_coordinator(const Facts *facts)
{
    return streq(facts->lock.coordinator, facts->node.name);
}

Result become_coordinator(const Facts *facts, Usec blocked_since)
{
    Result result = write_lock(facts);
    Lock *lock = &result.effect->lock;
    str_replace(&lock->coordinator, facts->node.name);
    lock->coordinator_since = facts->cluster_now;
    lock->blocked_since = blocked_since;
    return result;
}

static Usec stillest_slot_since(const Lock *lock)
{
    Usec since = NEVER;
    FOR_EACH (slot, lock->slots, lock->count)
        if (!slot_is_manual(slot))
            since = usec_min(since, slot_last_change(slot));
    return since;
}

static Result volunteer(const Facts *facts, Coordinating *work, uint64_t *random)
{
    const Lock *lock = &facts->lock;
    Usec still_since = stillest_slot_since(lock);
    Usec vacant_in = still_since == NEVER ? NEVER
                     : lock->coordinator
                         ? time_until(facts, usec_max(still_since, lock->coordinator_since) + TERM)
                         : 0;
    *work = (Coordinating){.vacancy = vacant_in > 0 ? (Stopwatch){0} : work->vacancy,
                           .volunteer_after = work->volunteer_after};
    if (vacant_in > 0)
        return wait_for(vacant_in);
    if (!work->vacancy.running)
        work->volunteer_after = VOLUNTEER_AFTER + skewed_delay(facts, random, VOLUNTEER_LEAD);
    Usec left = work->volunteer_after - stopwatch_run(&work->vacancy, facts->now);
    return left > 0 ? wait_for(left) : become_coordinator(facts, 0);
}

/* Why the slot should be freed, or NULL. Its Node was read after it was, at `looked_at`. */
static const char *cause_to_reclaim(const Facts *facts, const Settings *settings, const Slot *slot,
                                    Usec looked_at)
{
    const Node *node = &facts->holder;
    if (facts->cluster_now >= slot_expiry(slot))
        return "its --lock-ttl has passed";
    if (slot->rota == RECORD_NEWER)
        return NULL;
    if (!node->name)
        return "its Node was deleted";
    if (slot->node_uid.text[0] && !id_equal(&slot->node_uid, &node->uid))
        return "its Node was replaced";

    Usec still_since = usec_max(slot_last_change(slot), node->history.restored);
    if (slot->rota != RECORD_ABSENT && !node_is_in_cycle(node) &&
        looked_at >= still_since + ABANDONED_AFTER + settings->lock_release_delay)
        return "its Node is in no cycle and its agent has not released it";
    return NULL;
}

/* Whether the holder has asked for its reboot, and has no verdict. A Node that has registered again under its
 * name has come back. */
static bool has_not_passed(const Node *node, const Slot *slot)
{
    const History *history = &node->history;
    if (!node->name)
        return slot->phase == PHASE_REBOOTING || slot->phase == PHASE_COOLING;
    if (node->record.cycle == slot->created)
        return node_has_not_come_back(node);
    if (history->health.cycle == slot->created)
        return history->health.verdict == HEALTH_PENDING;
    return history->cycle == slot->created && history->restored && history->hook_due;
}

static Failure failure_of_deleted(const Slot *slot)
{
    Failure failure = {.uid = slot->node_uid, .cycle = slot->created, .booted = slot->phase == PHASE_COOLING};
    TEXT_COPY(failure.node, slot->node);
    TEXT_COPY(failure.cause, "its Node was deleted before it had passed");
    return failure;
}

static Result reclaim(const Facts *facts, const Settings *settings, const Slot *slot, const char *cause)
{
    const Node *node = &facts->holder;
    Result result = write_lock(facts);
    lock_remove(&result.effect->lock, slot->node, slot->created);
    events_add(&result.events, EVENT_SLOT_RECLAIMED, &facts->node, "freed the slot of node %s, because %s",
               slot->node, cause);

    Failure failure = node->name ? failure_of(node, slot->created) : failure_of_deleted(slot);
    if (has_not_passed(node, slot))
        count_as_failed(&result, facts, settings, &(Failures){.items = &failure, .count = 1});
    return result;
}

static Result judge(const Facts *facts, const Settings *settings, const Slot *slot, Usec looked_at)
{
    const Node *node = &facts->holder;
    const char *cause = cause_to_reclaim(facts, settings, slot, looked_at);
    if (cause)
        return reclaim(facts, settings, slot, cause);

    bool by_kured =
        slot->rota == RECORD_ABSENT && !node_is_in_cycle(node) && slot->created != SLOT_CREATED_UNKNOWN;
    Phase phase = by_kured ? PHASE_DRAINING : node->record.phase;
    Usec since = by_kured ? slot_start(slot) + settings->lock_release_delay : node->record.since;
    if (!node->name || !since ||
        facts->cluster_now - HOLDER_SPEAKS_WITHIN < stall_time(settings, phase, since))
        return done();
    return report_stall(facts, settings, slot, node, phase,
                        phase == PHASE_REBOOTING ? "the node has not come back from its reboot"
                                                 : "the node still holds its slot, and its agent is silent");
}

static Result look_at_next_holder(const Facts *facts, Coordinating *work)
{
    const Lock *lock = &facts->lock;
    if (stillest_slot_since(lock) == NEVER)
        return done();
    if (work->cursor >= lock->count) {
        work->cursor = 0;
        work->pause = (Stopwatch){true, facts->now};
    }
    if (work->pause.running && time_since(facts, work->pause.started) < ROUND_EVERY)
        return wait_for(ROUND_EVERY - time_since(facts, work->pause.started));

    const Slot *slot = &lock->slots[work->cursor];
    if (slot_is_manual(slot)) {
        work->cursor++;
        return wait_for(1);
    }
    work->looked_at = facts->cluster_now;
    work->created = slot->created;
    work->updated = slot->updated;
    work->rota = slot->rota;
    TEXT_COPY(work->node, slot->node);
    Result result = act(EFFECT_READ_HOLDER);
    result.effect->subject = xstrdup(slot->node);
    return result;
}

static Result resign(const Facts *facts)
{
    Result result = write_lock(facts);
    lock_resign_coordinator(&result.effect->lock);
    return result;
}

STAGE(coordinate)
{
    Coordinating *work = stage_memory(state, sizeof(*work));
    work->looked |= state->succeeded == EFFECT_BIT(EFFECT_READ_HOLDER);
    if (facts->checkpoint != AT_WAITING || facts->mistake[0]) {
        *work = (Coordinating){0};
        bool idle = facts->checkpoint == AT_IDLE && reboot_need(facts) != VERDICT_NONE;
        return idle && is_coordinator(facts) ? resign(facts) : done();
    }
    if (!facts->lock_known)
        return done();
    if (!is_coordinator(facts))
        return volunteer(facts, work, &state->random);

    work->vacancy = (Stopwatch){0};
    if (work->looked) {
        /* If the slot has changed since, what its Node showed may no longer be so. */
        const Slot *slot = lock_find(&facts->lock, work->node, work->created);
        bool current = slot && slot->updated == work->updated && slot->rota == work->rota &&
                       facts->cluster_now < work->looked_at + ROUND_EVERY;
        Result result = current ? judge(facts, settings, slot, work->looked_at) : done();
        if (result.kind != DONE)
            return result;
        work->looked = false;
        work->cursor += slot ? 1 : 0;
    }
    return look_at_next_holder(facts, work);
}
