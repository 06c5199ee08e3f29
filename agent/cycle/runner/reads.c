#include "cycle/runner/reads.h"

#include "cycle/core/limits.h"
#include "cycle/core/standing.h"

static void read_object(Effects *effects, Task *task, EffectKind kind)
{
    Result result = act(kind);
    effects_obey(effects, task, &result);
}

void reads_refresh_node(Reads *reads, Effects *effects)
{
    if (!effects->facts->node_known)
        read_object(effects, &reads->node, EFFECT_READ_NODE);
}

void reads_follow_lock(const Reads *reads, Effects *effects)
{
    if (effects->step.follow_lock)
        return;
    effects->step.follow_lock = true;
    effects->facts->lock_known &= time_since(effects->facts, reads->lock_read_at) <= LOCK_READ_FRESH_FOR;
    if (!effects->facts->lock_known)
        effects_wake_in(effects, 1);
}

static void doubt_after_late_write(Effects *effects)
{
    Stopwatch *late = &effects->late_lock_write;
    Usec left = late->running ? LATE_WRITE_LIMIT - time_since(effects->facts, late->started) : NEVER;
    if (left > 0) {
        effects_wake_in(effects, left);
        return;
    }
    *late = (Stopwatch){0};
    effects->facts->lock_known = false;
}

void reads_refresh_lock(Reads *reads, Effects *effects)
{
    Facts *facts = effects->facts;
    bool in_cycle = facts->node.record.state != RECORD_ABSENT && !other_releases_cycle(facts);
    if (is_now(facts, PREPARING | DRAINING) || (!in_cycle && facts->need == ANSWER_YES) ||
        (is_coordinator(facts) && !effects->settings->dry_run)) {
        reads_follow_lock(reads, effects);
    } else if (is_now(facts, OUTSIDE_CYCLE) && effects->step.follow_lock) {
        /* Read it once more, since the watch may have left an old version. */
        effects->step.follow_lock = facts->lock_known = false;
    }

    /* Past its commit, a cycle has no use for the lock until it ends. */
    if (in_cycle && !effects->step.follow_lock)
        return;
    doubt_after_late_write(effects);
    if (facts->lock_known)
        return;
    read_object(effects, &reads->lock, EFFECT_READ_LOCK);
    if (effects->running)
        reads->lock_read_at = facts->now;
}

bool reads_are_failing(const Reads *reads, const Facts *facts)
{
    return (!facts->node_known && reads->node.attempt.failures > 0) ||
           (!facts->lock_known && reads->lock.attempt.failures > 0);
}
