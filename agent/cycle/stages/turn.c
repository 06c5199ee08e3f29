#include "cycle/stages/turn.h"

#include "cycle/core/handover.h"
#include "cycle/core/limits.h"
#include "cycle/core/preflight.h"
#include "cycle/core/rollout.h"
#include "cycle/core/slots.h"
#include "cycle/core/standing.h"
#include "queue/limits.h"
#include "queue/order.h"

typedef struct Try {
    Stopwatch began, asking;
    Usec delay;
} Try;

typedef struct Waiter {
    Stopwatch waiting;
    Usec first_look_after;
    Try try;
} Waiter;

/* Only the check that said no is asked again, whatever the lock does, so a handoff changes nothing here. */
static Result wait_for_blocker(const Facts *facts, const Settings *settings, Check blocker)
{
    Usec interval =
        usec_min(recheck_interval(settings), blocker == CHECK_INHIBITORS ? INHIBITOR_POLL : NEVER);
    return with_status(ask_every(facts, blocker, LONG_AGO, interval), REASON_BLOCKED, "%s",
                       facts->answers[blocker].detail);
}

static Result wait_for_call(const Facts *facts, const Settings *settings, const Waiter *waiter, bool room)
{
    Usec waited = time_since(facts, waiter->waiting.started);
    Result look = wait_for(waiter->first_look_after - waited);
    if (look.kind == DONE)
        look = run_preflight(facts, settings, LAST_EARLY_PREFLIGHT, waiter->waiting.started);
    Result result = with_wait(wait_for_change(), look);
    if (room && waited < TELL_OF_WAIT_AFTER)
        return with_wake(result, TELL_OF_WAIT_AFTER - waited);

    bool newer = false;
    FOR_EACH (slot, facts->lock.slots, facts->lock.count)
        newer |= slot->rota == RECORD_NEWER;
    return with_status(result, REASON_WAITING_FOR_LOCK, WAITING_MESSAGE "%s",
                       newer ? ", where an entry from a newer version of rota is left alone" : "");
}

static Result go_for_slot(const Facts *facts, const Settings *settings, StageState *state, Try *try)
{
    if (!try->began.running && facts->outside_queue)
        try->delay = draw_below(&state->random, SPREAD_WITHOUT_QUEUE);
    Result result = wait_for(try->delay - stopwatch_run(&try->began, facts->now));
    if (result.kind != DONE)
        return result;

    result = run_preflight_in_one_go(facts, settings, &try->asking);
    if (result.kind != DONE)
        return result;

    result = write_own_slot(facts, settings, facts->cluster_now, PHASE_DRAINING);
    result.deed = TAKES_SLOT;
    if (is_called(facts)) {
        rollout_note_turn(&result, facts);
        coordinator_answer_call(&result.effect->lock, facts);
    }
    return result;
}

STAGE(take_slot)
{
    Waiter *waiter = stage_memory(state, sizeof(*waiter));
    Check blocker = first_blocker(facts);
    if (blocker != CHECK_COUNT) {
        *waiter = (Waiter){0};
        return wait_for_blocker(facts, settings, blocker);
    }
    if (!waiter->waiting.running)
        *waiter = (Waiter){{true, facts->now}, draw_below(&state->random, FIRST_LOOK_WITHIN)};

    SlotSpec spec = own_slot_spec(facts, settings);
    bool room = lock_has_room(&facts->lock, &spec);
    if (room && (facts->outside_queue || is_called(facts)))
        return go_for_slot(facts, settings, state, &waiter->try);
    waiter->try = (Try){0};
    return wait_for_call(facts, settings, waiter, room);
}
