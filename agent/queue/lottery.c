#include "queue/lottery.h"

#include "cycle/gates.h"
#include "cycle/limits.h"
#include "cycle/slots.h"
#include "queue/coordinator.h"
#include "queue/crowd.h"

/* The first waiter needs a lead long enough for the others to hear of its write, which takes the API server
 * longer the more of them watch. */
#define LEAD_LEAST (60 * MILLISECONDS)
#define LEAD_PER_NODE ((Usec)400)
#define LEAD_MOST (700 * MILLISECONDS)
/* A fleet starts waiting all at once when a window opens. */
#define FIRST_LOOK_WITHIN (5 * SECONDS)
/* The node that asks Prometheus for all may go away without a word. */
#define ASKING_GOOD_FOR (2 * MINUTES)
#define PATIENCE_IN_INTERVALS 10

typedef struct Draw {
    Stopwatch drawn, asking, passed;
    Usec delay;
    unsigned times_lock_was_full;
} Draw;

typedef struct Waiter {
    Stopwatch waiting;
    Usec first_look_after;
    Usec patience; /* How long it leaves Prometheus to another node. */
    Usec clear_at; /* When its last blocker went, in the API server's time. */
    bool blocked;
    Check blocker;
    Draw draw;
} Waiter;

static Usec least_patience(const Settings *settings)
{
    return PATIENCE_IN_INTERVALS * recheck_interval(settings);
}

static void start_over(const Facts *facts, const Settings *settings, StageState *state, Usec clear_at)
{
    *(Waiter *)state->memory = (Waiter){
        .waiting = {true, facts->now},
        .first_look_after = draw_below(&state->random, FIRST_LOOK_WITHIN),
        .patience = least_patience(settings) + draw_below(&state->random, least_patience(settings)),
        .clear_at = clear_at,
    };
}

/* Prometheus tells every node the same, and a reboot often raises an alert. So the first waiter to find it in
 * the way says so on the DaemonSet, or every handoff would cost each waiter a query and two status writes. */
static Result ask_for_all(const Facts *facts, const Settings *settings, Check blocker, bool just_found)
{
    const Lock *lock = &facts->lock;
    Usec age = facts->cluster_now - lock->coordinator_since;
    if (blocker != CHECK_ALERTS && blocker != CHECK_QUERIES)
        return wait_for_change();
    if (just_found && (!lock->blocked_since || age >= ASKING_GOOD_FOR))
        return become_coordinator(facts, facts->cluster_now);
    /* Until even the most patient of the others has looked for itself. */
    if (!is_coordinator(facts) || facts->cluster_now >= lock->blocked_since + 2 * least_patience(settings))
        return wait_for_change();
    return age < ASKING_GOOD_FOR / 2 ? wait_for(ASKING_GOOD_FOR / 2 - age)
                                     : become_coordinator(facts, lock->blocked_since);
}

/* How much longer Prometheus is left to another node. If it lasts, this one should find out for itself. */
static Usec left_to_another(const Facts *facts, const Waiter *waiter)
{
    const Lock *lock = &facts->lock;
    if (!lock->coordinator || lock->blocked_since <= waiter->clear_at || is_coordinator(facts))
        return 0;
    return time_until(
        facts, usec_min(lock->coordinator_since + ASKING_GOOD_FOR, lock->blocked_since + waiter->patience));
}

/* Only the gate that said no is asked again, whatever the lock does, so a handoff changes nothing here. */
static Result wait_for_blocker(const Facts *facts, const Settings *settings, Check blocker, bool just_found)
{
    Usec interval =
        usec_min(recheck_interval(settings), blocker == CHECK_INHIBITORS ? INHIBITOR_POLL : NEVER);
    return with_status(with_wait(ask_for_all(facts, settings, blocker, just_found),
                                 ask_every(facts, blocker, LONG_AGO, interval)),
                       REASON_BLOCKED, "%s", facts->answers[blocker].detail);
}

static Result look_at_gates(const Facts *facts, const Settings *settings, Waiter *waiter, Check last,
                            LocalTime since)
{
    Result result = ask_gates(facts, settings, last, since, &waiter->blocker);
    waiter->blocked = result.kind == CANCEL;
    if (!waiter->blocked)
        return result;
    result_clear(&result);
    return wait_for_blocker(facts, settings, waiter->blocker, last == LAST_GATE);
}

static Result wait_for_slot(const Facts *facts, const Settings *settings, Waiter *waiter)
{
    Result result = wait_for(waiter->first_look_after - stopwatch_run(&waiter->waiting, facts->now));
    /* Permissions are the same for the whole fleet, so a waiter need not ask early. */
    if (result.kind == DONE)
        result = look_at_gates(facts, settings, waiter, LAST_GATE - 1, waiter->waiting.started);
    if (waiter->blocked)
        return result;

    bool newer = false;
    FOR_EACH (slot, facts->lock.slots, facts->lock.count)
        newer |= slot->rota == RECORD_NEWER;
    return with_status(with_wait(with_wake(wait_for_change(), left_to_another(facts, waiter)), result),
                       REASON_WAITING_FOR_LOCK, WAITING_MESSAGE "%s",
                       newer ? ", where an entry from a newer version of rota is left alone" : "");
}

static Result go_for_slot(const Facts *facts, const Settings *settings, StageState *state, Waiter *waiter)
{
    Draw *draw = &waiter->draw;
    /* Having seen the slot taken stands this waiter down, even if it is free again by now. */
    if (!draw->drawn.running || draw->times_lock_was_full != facts->times_lock_was_full) {
        Usec lead = usec_min(LEAD_LEAST + LEAD_PER_NODE * crowd_size(facts), LEAD_MOST);
        *draw = (Draw){.delay = skewed_delay(facts, &state->random, lead),
                       .times_lock_was_full = facts->times_lock_was_full};
    }
    Result result = wait_for(draw->delay - stopwatch_run(&draw->drawn, facts->now));
    if (result.kind != DONE)
        return result;

    if (draw->passed.running && stopwatch_run(&draw->passed, facts->now) > GATES_FRESH_FOR)
        draw->asking = draw->passed = (Stopwatch){0};
    stopwatch_run(&draw->asking, facts->now);
    result = look_at_gates(facts, settings, waiter, LAST_GATE, draw->asking.started);
    if (result.kind != DONE)
        return result;
    stopwatch_run(&draw->passed, facts->now);
    return write_own_slot(facts, settings, facts->cluster_now, PHASE_DRAINING);
}

STAGE(take_slot)
{
    Waiter *waiter = stage_memory(state, sizeof(*waiter));
    if (!waiter->waiting.running)
        start_over(facts, settings, state, 0);
    if (waiter->blocked && facts->answers[waiter->blocker].verdict != VERDICT_YES)
        return wait_for_blocker(facts, settings, waiter->blocker, false);
    if (waiter->blocked)
        start_over(facts, settings, state, facts->cluster_now);

    if (lock_has_room(settings, &facts->lock, &facts->node) && left_to_another(facts, waiter) <= 0)
        return go_for_slot(facts, settings, state, waiter);
    waiter->draw = (Draw){0};
    return wait_for_slot(facts, settings, waiter);
}
