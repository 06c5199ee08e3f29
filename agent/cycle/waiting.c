/* Waiting: a reboot is needed. No slot is held and nothing is cordoned. */
#include "cycle/phases.h"

/* The first waiter needs a lead long enough for the others to hear of its write, which takes the API server
 * longer the more of them watch. */
#define LEAD_LEAST (60 * MILLISECONDS)
#define LEAD_PER_NODE ((Usec)400)
#define LEAD_MOST (700 * MILLISECONDS)
/* A fleet starts waiting all at once when a window opens. */
#define FIRST_LOOK_WITHIN (5 * SECONDS)
#define GATES_FRESH_FOR (5 * SECONDS)
#define INHIBITOR_POLL (2 * SECONDS)

static void start_over(Cycle *c)
{
    c->wait = (Wait){.since = c->now.local, .look_at = c->now.local + random_below(c, FIRST_LOOK_WITHIN)};
    c->wait.patience = draw_patience(c);
}

/* Only the gate that said no is asked again, whatever the lock does, so a handoff changes nothing here. */
static bool still_blocked(Cycle *c)
{
    Check blocker = c->wait.blocker;
    if (blocker == CHECK_SENTINEL)
        return false;
    Usec interval = usec_min(recheck_interval(c), blocker == CHECK_INHIBITORS ? INHIBITOR_POLL : NEVER);
    if (ask_every(c, blocker, 0, interval) == VERDICT_YES) {
        start_over(c);
        c->wait.clear_at = c->now.cluster;
        return false;
    }
    say(c, REASON_BLOCKED, "%s", answer_detail(c, blocker));
    keep_asking_for_all(c);
    return true;
}

static void rehearse(Cycle *c)
{
    Wait *wait = &c->wait;
    if (wait->passed && local_time_reached(c, wait->passed + recheck_interval(c)))
        start_over(c);
    if (ask_gates(c, wait->since, true, &wait->blocker) != VERDICT_YES)
        return;
    Verdict drained = ask(c, CHECK_DRAINED, wait->since);
    if (drained == VERDICT_NONE)
        return;
    local_time_reached(c, stage_reached(c, &wait->passed) + recheck_interval(c));
    say(c, REASON_DRY_RUN, "without --dry-run this node would take its turn, be cordoned and reboot; %s",
        drained == VERDICT_YES ? "no pod would be evicted" : answer_detail(c, CHECK_DRAINED));
}

static void take_slot(Cycle *c)
{
    Wait *wait = &c->wait;
    if (wait->passed && c->now.local > wait->passed + GATES_FRESH_FOR)
        wait->going = wait->passed = 0;
    Verdict verdict = ask_gates(c, stage_reached(c, &wait->going), true, &wait->blocker);
    if (verdict == VERDICT_NO)
        offer_to_ask_for_all(c);
    if (verdict != VERDICT_YES)
        return;
    stage_reached(c, &wait->passed);

    if (refusal(c, ACTION_WRITE_LOCK))
        say(c, REASON_BLOCKED, "%s", refusal(c, ACTION_WRITE_LOCK));
    if (!can_begin(c, ACTION_WRITE_LOCK))
        return;
    enter_turn(c, c->now.cluster);
    c->turn.claiming = true;
    c->turn.gates_passed = wait->passed;
    write_own_slot(c, PHASE_DRAINING);
}

/* It names no holder: that would cost every waiter a write at every handoff. */
static void say_waiting_for_lock(Cycle *c)
{
    bool newer = false;
    FOR_EACH (slot, c->lock.slots, c->lock.count)
        newer |= slot->rota == RECORD_NEWER;
    say(c, REASON_WAITING_FOR_LOCK, "waiting for a slot in the lock%s",
        newer ? ", where an entry from a newer version of rota is left alone" : "");
}

void wait_for_turn(Cycle *c)
{
    Wait *wait = &c->wait;
    if (!c->lock_known) {
        if (refusal(c, ACTION_READ_LOCK))
            say(c, REASON_BLOCKED, "%s", refusal(c, ACTION_READ_LOCK));
        return;
    }
    const char *cause;
    if (preflight(c, &cause) == VERDICT_NO) {
        say(c, REASON_BLOCKED, "%s", cause);
        *wait = (Wait){0};
        return;
    }
    if (gate_is_closed(c)) {
        *wait = (Wait){0};
        return;
    }
    if (!local_time_reached(c, c->aside_until)) {
        say(c, REASON_BLOCKED, "%s", c->aside_cause);
        return;
    }
    if (!wait->since)
        start_over(c);
    if (still_blocked(c))
        return;

    if (c->settings->dry_run) {
        rehearse(c);
    } else if (!slot_is_free(c) || another_asks_for_all(c)) {
        wait->go_at = 0;
        if (local_time_reached(c, wait->look_at))
            ask_gates(c, wait->since, false, &wait->blocker);
        say_waiting_for_lock(c);
    } else {
        if (!wait->go_at) {
            wait->go_at = c->now.local +
                          skewed_delay(c, usec_min(LEAD_LEAST + LEAD_PER_NODE * crowd_size(c), LEAD_MOST));
            wait->going = wait->passed = 0;
        }
        if (local_time_reached(c, wait->go_at))
            take_slot(c);
    }
    /* A gate may just have said no. */
    still_blocked(c);
}
