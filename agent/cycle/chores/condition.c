#include "cycle/chores/condition.h"

#include "cycle/core/limits.h"

typedef struct Publishing {
    Status offered, published;
    int times_published;
    LocalTime published_at;

    bool was_there; /* The condition. */
    Stopwatch missing;
    bool uninstalling; /* As the lock last said. It may be gone by now. */
} Publishing;

static Answer required(const Facts *facts)
{
    Phase phase = reason_phase(facts->status.reason);
    bool under_way =
        purpose_has_row(facts->purpose, FOR_BOOTS) && (phase == PHASE_DRAINING || phase == PHASE_REBOOTING);
    return under_way ? ANSWER_YES : reboot_need(facts);
}

/* They go by the status, so that they cost no write of their own. A pause is also how an uninstall begins. */
static unsigned wanted_lifecycle(const Facts *facts, const Settings *settings)
{
    Reason reason = facts->status.reason;
    Phase phase = reason_phase(reason);
    bool drains = !settings->skip_drain;
    if (settings->dry_run || reason == REASON_PAUSED)
        return 0;
    if (purpose_of_middle(phase))
        return MAINTENANCE_PLANNED | MAINTENANCE_IN_PROGRESS |
               (drains && !settings->force_reboot ? DRAINED : 0);
    if (phase == PHASE_DRAINING)
        return MAINTENANCE_PLANNED | (drains ? DRAIN_IN_PROGRESS : 0);
    if (is_now(facts, RETURNING))
        return facts->node.lifecycle.ours;
    return phase == PHASE_WAITING && facts->need == ANSWER_YES ? MAINTENANCE_PLANNED : 0;
}

/* How long to leave a condition that somebody else has changed. The first time, it is put right at once. */
static Usec time_to_reassert(const Facts *facts, const Publishing *publishing)
{
    if (publishing->times_published < 2 || !status_equal(&publishing->published, &facts->status))
        return 0;
    return usec_doubled(REASSERT_FIRST, publishing->times_published - 2, REASSERT_MOST) -
           time_since(facts, publishing->published_at);
}

/* The chart's uninstall hook takes the condition off, and an idle agent has to read the lock to know. DONE
 * if the condition may be written. */
static Result unless_uninstalling(const Facts *facts, const Settings *settings, Publishing *publishing)
{
    if (facts->node.condition.required != ANSWER_NONE || node_is_in_cycle(&facts->node))
        return done();
    stopwatch_run(&publishing->missing, facts->now);
    if (publishing->was_there &&
        (!facts->lock_known || is_before(facts->lock_seen, publishing->missing.started)))
        return act(EFFECT_READ_LOCK);
    if (facts->lock_known)
        publishing->uninstalling = lock_is_uninstalling(&facts->lock);
    if (!publishing->uninstalling)
        return done();
    Usec left = recheck_interval(settings) - time_since(facts, facts->lock_seen);
    return left > 0 ? wait_for(left) : act(EFFECT_READ_LOCK);
}

/* An uninstall changes the status of every node that waits, just when its hook takes the condition off. */
static bool may_race_with_uninstall(const Facts *facts)
{
    return !node_is_in_cycle(&facts->node) && (!facts->lock_known || lock_is_uninstalling(&facts->lock));
}

STAGE(publish_status)
{
    Publishing *publishing = stage_memory(state, sizeof(*publishing));
    if (facts->node.condition.required != ANSWER_NONE) {
        publishing->was_there = true;
        publishing->missing = (Stopwatch){0};
    }
    if (state->succeeded == EFFECT_BIT(EFFECT_WRITE_CONDITION)) {
        bool again = status_equal(&publishing->published, &publishing->offered);
        publishing->times_published = again ? publishing->times_published + 1 : 1;
        publishing->published = publishing->offered;
        publishing->published_at = facts->now;
    }

    const Status *status = &facts->status;
    const Condition *old = &facts->node.condition;
    const char *reason = reason_name(status->reason);
    bool same_reason = streq(old->reason, reason);
    if (status->reason == REASON_NONE || required(facts) == ANSWER_NONE || other_releases_cycle(facts))
        return done();
    /* The status keeps its last value while the next is being found out, and that one is out of date. */
    if (status->reason == REASON_NOT_REQUIRED && required(facts) != ANSWER_NO)
        return done();
    const Lifecycle *lifecycle = &facts->node.lifecycle;
    unsigned ours = wanted_lifecycle(facts, settings) & ~lifecycle->theirs;
    if (old->required == required(facts) && same_reason && streq(old->message, status->message) &&
        ours == lifecycle->ours)
        return done();
    if (time_to_reassert(facts, publishing) > 0)
        return wait_for(time_to_reassert(facts, publishing));

    Result result = unless_uninstalling(facts, settings, publishing);
    if (result.kind != DONE)
        return result;

    result = act(EFFECT_WRITE_CONDITION);
    StatusPatch *patch = &result.effect->status;
    *patch = (StatusPatch){.lifecycle_before = lifecycle->ours, .lifecycle = ours, .now = facts->cluster_now};
    /* Another tool may just have set one of the same conditions. */
    if (may_race_with_uninstall(facts) || ours != lifecycle->ours)
        patch->version = facts->node.version;
    Condition *condition = &patch->condition;
    condition->required = required(facts);
    TEXT_COPY(condition->reason, reason);
    memcpy(condition->message, status->message, sizeof(condition->message));
    condition->required_since =
        old->required == condition->required ? old->required_since : facts->cluster_now;
    condition->reason_since = same_reason ? old->reason_since : facts->cluster_now;
    publishing->offered = *status;

    /* The condition is what remembers, across restarts, that this has been said. */
    if (status->reason == REASON_REBOOT_LOOP && !same_reason &&
        publishing->published.reason != REASON_REBOOT_LOOP)
        events_add(&result.events, EVENT_REBOOT_LOOP, &facts->node, "%s", status->message);
    return result;
}
