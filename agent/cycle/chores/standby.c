#include "cycle/chores/standby.h"

#include <math.h>

#include "cycle/core/gates.h"
#include "cycle/core/handover.h"
#include "cycle/core/standing.h"
#include "queue/limits.h"

typedef struct Standby {
    Stopwatch ready;
    bool blocked;

    LocalTime drawn_for; /* When the lock was seen. */
    Usec delay;          /* From when the coordinator counts as silent to the next check. */
} Standby;

/* Exponential, so that the fleet's checks come at an even rate whenever its nodes began to wait. */
static Usec draw_delay(uint64_t *random, Usec every, int waiters)
{
    double uniform = (double)(draw_below(random, INT32_MAX) + 1) / INT32_MAX;
    return (Usec)(-log(uniform) * (double)every * (waiters > 1 ? waiters : 1));
}

static Result volunteer(const Facts *facts)
{
    Result result = write_lock(facts);
    coordinator_appoint(&result.effect->lock, facts->node.name, true, facts->cluster_now);
    return result;
}

static Result stand_by(const Facts *facts, const Settings *settings, StageState *state, Standby *standby)
{
    const Coordinator *coordinator = &facts->lock.coordinator;
    const Ticket *ticket = &facts->node.ticket;
    if (!coordinator->node[0])
        return volunteer(facts);

    bool ready = ticket_is_ready(ticket, facts->cluster_now) && !fleet_is_stopped(facts, settings);
    if (ready != standby->ready.running || is_before(standby->drawn_for, facts->lock_seen)) {
        /* Check at once if this node has just become ready, since a dormant coordinator has not counted it.
         */
        bool uncounted =
            ready && standby->blocked && time_until(facts, coordinator->renewed + SILENT_AFTER) <= 0;
        standby->drawn_for = facts->lock_seen;
        standby->delay = uncounted ? 0
                         : ready   ? draw_delay(&state->random, CHECK_EVERY, coordinator->ready)
                                   : draw_delay(&state->random, DORMANT_CHECK_EVERY, coordinator->tickets);
    }
    standby->blocked = ticket->blocked;

    Usec silent_in = time_until(facts, coordinator->renewed + DORMANT_SILENT_AFTER);
    if (ready)
        silent_in = usec_min(silent_in, usec_max(time_until(facts, coordinator->renewed + SILENT_AFTER),
                                                 SILENT_AFTER - stopwatch_run(&standby->ready, facts->now)));
    else
        standby->ready = (Stopwatch){0};

    Usec unseen_for = time_since(facts, facts->lock_seen);
    if (silent_in + unseen_for <= 0)
        return volunteer(facts);
    Usec left = silent_in + standby->delay;
    return left > 0 ? with_wake(wait_for(left), time_until(facts, ticket->from)) : act(EFFECT_READ_LOCK);
}

STAGE(check_on_coordinator)
{
    Standby *standby = stage_memory(state, sizeof(*standby));
    if (!is_now(facts, QUEUED) || !has_own_ticket(facts) || is_coordinator(facts) || facts->mistake[0]) {
        *standby = (Standby){.blocked = true};
        return done();
    }
    return facts->lock_known ? stand_by(facts, settings, state, standby) : done();
}
