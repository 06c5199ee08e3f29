#include "cycle/stages/evict.h"

#include "cycle/limits.h"

typedef struct Evicting {
    int progress;
    Stopwatch refused;
} Evicting;

static Usec drain_time_left(const Facts *facts, const Settings *settings)
{
    return settings->drain_timeout > 0
               ? time_until(facts, facts->node.record.cordoned_at + settings->drain_timeout)
               : NEVER;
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
        left = NO_PROGRESS_FOR_AT_MOST - stopwatch_run(&evicting->refused, facts->now);
        if (left <= 0)
            return fail_because("the drain made no progress for %s: %s",
                                duration_text(NO_PROGRESS_FOR_AT_MOST).text, drain->detail);
    }
    return with_status(with_wake(wait_for_change(), left), REASON_DRAINING, "%s",
                       drain->slow ? drain->detail : "evicting pods");
}

STAGE(evict)
{
    if (settings->skip_drain)
        return done();
    Result result = judge_drain(facts, settings, stage_memory(state, sizeof(Evicting)));
    result.evicts = true;
    return result;
}

STAGE(settle)
{
    Usec drained_for = time_since(facts, state->entered);
    if (facts->node.volumes_attached > 0 && drained_for < settings->volume_detach_timeout)
        return with_status(wait_for(settings->volume_detach_timeout - drained_for), REASON_DRAINING,
                           "waiting up to %s for volumes to detach",
                           duration_text(settings->volume_detach_timeout).text);
    return with_status(wait_for(settings->reboot_delay - drained_for), REASON_DRAINING,
                       "waiting %s before the reboot, for --reboot-delay",
                       duration_text(settings->reboot_delay).text);
}
