#include "cycle/stages/evict.h"

#include "cycle/core/limits.h"

typedef struct Evicting {
    int progress;
    Stopwatch refused;
} Evicting;

Usec drain_time_left(const Facts *facts, const Settings *settings)
{
    const CycleRecord *record = &facts->node.record;
    if (settings->drain_timeout <= 0 || record->spares || facts->drain.spares)
        return NEVER;
    Usec began = usec_max(record->cordoned_at, record->spared_until);
    return timeout_left(facts, began, began + settings->drain_timeout);
}

/* A drain that has not reported yet, as after a restart, may turn out to be done. */
static bool has_timed_out(const Facts *facts, const Settings *settings)
{
    return drain_time_left(facts, settings) <= 0 && !facts->drain.empty && facts->drain.detail[0];
}

bool drain_is_forced(const Facts *facts, const Settings *settings)
{
    return settings->force_reboot && has_timed_out(facts, settings);
}

static Result judge_drain(const Facts *facts, const Settings *settings, Evicting *evicting)
{
    const DrainReport *drain = &facts->drain;
    if (!drain->refused || drain->progress != evicting->progress)
        *evicting = (Evicting){.progress = drain->progress};
    if (drain->empty || drain_is_forced(facts, settings))
        return done();
    if (has_timed_out(facts, settings))
        return fail_because("the drain timed out after %s: %s", duration_text(settings->drain_timeout).text,
                            drain->detail);

    Usec left = drain_time_left(facts, settings);
    if (settings->drain_timeout == DRAIN_TIMEOUT_UNSET && drain->refused) {
        left = NO_PROGRESS_FOR_AT_MOST - run_watched(facts, &evicting->refused);
        if (left <= 0)
            return fail_because("the drain made no progress for %s: %s",
                                duration_text(NO_PROGRESS_FOR_AT_MOST).text, drain->detail);
    }
    /* After an install there is seldom a pod, and a look for them is no drain. */
    if (facts->node.record.installed && !drain->detail[0])
        return with_wake(wait_for_change(), left);
    return with_status(with_wake(wait_for_change(), left), REASON_DRAINING, "%s",
                       drain->slow ? drain->detail : "evicting pods");
}

Result draining(const Settings *settings, Result result)
{
    result.evicts = check_applies(settings, CHECK_DRAINED);
    return result;
}

/* So that a restart does not make a wait count toward --drain-timeout. */
STAGE(record_wait)
{
    const DrainReport *drain = &facts->drain;
    bool known = drain->empty || drain->detail[0];
    if (settings->drain_timeout <= 0 || !known || drain->spares == facts->node.record.spares)
        return draining(settings, done());
    Result result = write_node(facts);
    CycleRecord *record = node_patch_record(&result.effect->patch, &facts->node, PHASE_DRAINING);
    record->spares = drain->spares;
    record->spared_until = facts->cluster_now;
    return draining(settings, result);
}

STAGE(record_broken_replicas)
{
    const History *known = &facts->node.history;
    bool goes_on = known->broken_in == facts->node.record.cycle;
    CLEAR(digests_clear) Digests broken = goes_on ? digests_copy(&known->broken) : (Digests){0};
    size_t before = broken.count;
    FOR_EACH (replica, facts->drain.broken, BROKEN_REPLICAS_MAX)
        if (*replica)
            digests_add(&broken, *replica, BROKEN_REPLICAS_MAX);
    if (broken.count == before || !record_is_usable(known->state))
        return draining(settings, done());
    Result result = write_node(facts);
    History *history = node_patch_history(&result.effect->patch, &facts->node);
    digests_clear(&history->broken);
    history->broken = digests_copy(&broken);
    history->broken_in = facts->node.record.cycle;
    return draining(settings, result);
}

typedef struct Impasse {
    Stopwatch lasted;
    bool told;
} Impasse;

STAGE(check_budgets)
{
    Impasse *impasse = stage_memory(state, sizeof(*impasse));
    const char *cause = facts->drain.detail;
    if (!facts->drain.impossible) {
        impasse->lasted = (Stopwatch){0};
        return draining(settings, done());
    }
    Usec lasted = run_watched(facts, &impasse->lasted), patience = facts->drain.patience;
    Usec left =
        settings->drain_timeout != DRAIN_TIMEOUT_UNSET
            ? drain_time_left(facts, settings)
            : usec_doubled(patience, facts->node.history.failed_cycles, NO_PROGRESS_FOR_AT_MOST) - lasted;
    if (left <= 0)
        return fail_because("%s", cause);

    Result result = with_wake(with_status(wait_for(left), REASON_DRAINING, "%s", cause), patience - lasted);
    if (lasted >= patience && !impasse->told) {
        impasse->told = true;
        events_add(&result.events, EVENT_DRAIN_BLOCKED, &facts->node, "%s", cause);
    }
    return draining(settings, result);
}

/* With --force-reboot, the drain itself ends the wait. */
STAGE(await_jobs)
{
    if (!facts->drain.jobs)
        return draining(settings, done());
    Usec timeout = settings->drain_wait_timeout, began = facts->node.record.cordoned_at;
    Usec left = timeout > 0 && !settings->force_reboot ? timeout_left(facts, began, began + timeout) : NEVER;
    if (left <= 0)
        return fail_because("--drain-wait-timeout passed after %s: %s", duration_text(timeout).text,
                            facts->drain.detail);
    return draining(settings, with_status(wait_for(left), REASON_DRAINING, "%s", facts->drain.detail));
}

STAGE(evict)
{
    if (!check_applies(settings, CHECK_DRAINED))
        return done();
    return draining(settings, judge_drain(facts, settings, stage_memory(state, sizeof(Evicting))));
}

STAGE(settle)
{
    Usec left = settings->volume_detach_timeout - time_watched_since(facts, state->entered);
    if (facts->node.volumes_attached > 0 && left > 0)
        return with_status(wait_for(left), REASON_DRAINING, "waiting up to %s for volumes to detach",
                           duration_text(settings->volume_detach_timeout).text);
    return with_status(wait_for(settings->reboot_delay - time_since(facts, state->entered)), REASON_DRAINING,
                       "waiting %s before the %s, for --reboot-delay",
                       duration_text(settings->reboot_delay).text, step_after_drain(facts));
}

Result hold_back(const Facts *facts, Result wait, Usec held_for, const char *cause)
{
    if (held_for < HELD_BACK_FOR_AT_MOST && facts->node.record.installed)
        return with_status(wait, REASON_INSTALLING, "the update is installed, but the reboot waits: %s",
                           cause);
    if (held_for < HELD_BACK_FOR_AT_MOST)
        return with_status(wait, REASON_DRAINING, "the node is drained, but the %s waits: %s",
                           step_after_drain(facts), cause);
    result_clear(&wait);
    return fail_because("the drained node was held back for %s: %s",
                        duration_text(HELD_BACK_FOR_AT_MOST).text, cause);
}
