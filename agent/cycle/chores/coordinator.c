#include "cycle/chores/coordinator.h"

#include "cycle/core/gates.h"
#include "cycle/core/handover.h"
#include "cycle/core/rollout.h"
#include "cycle/core/standing.h"
#include "queue/limits.h"
#include "queue/order.h"

typedef struct Coordinating {
    Coordinator offered, written;
    Id next;            /* The token of the node whose turn it is. */
    Stopwatch its_turn; /* Since it has been. */
    Stopwatch calling;
    Stopwatch quiet; /* Since the rollout has seemed to be over. */
} Coordinating;

/* Those that wait for a window begin to check on the coordinator when it opens, before they hear of it again.
 */
static int count_soonest(const Order *order, Usec now)
{
    Usec soonest = NEVER;
    int count = 0;
    FOR_EACH (place, order->places, order->count) {
        const Ticket *ticket = &place->entry->ticket;
        Usec from = usec_max(ticket->from, now);
        if (ticket->blocked || place->entry->misses > 0 || from > soonest)
            continue;
        count = from < soonest ? 1 : count + 1;
        soonest = from;
    }
    return count;
}

static bool same_call(const Coordinator *a, const Coordinator *b)
{
    return streq(a->called, b->called) && a->called_turn == b->called_turn;
}

static Coordinator wanted_record(const Facts *facts, const Order *order, const QueueEntry *called,
                                 bool stopped)
{
    Coordinator wanted = {.waits = is_now(facts, QUEUED),
                          .renewed = facts->cluster_now,
                          .called_turn = called ? called->ticket.last_turn : 0,
                          .tickets = (int)order->count,
                          .ready = count_soonest(order, facts->cluster_now),
                          .kernels = lock_lists_digest(&facts->lock),
                          .rollout = facts->lock.coordinator.rollout};
    TEXT_COPY(wanted.node, facts->node.name);
    TEXT_COPY(wanted.called, called ? called->name : "");

    /* The more waiters there are, the more seldom each checks. So tell them all when the number has halved.
     */
    bool halved = wanted.ready * 2 < facts->lock.coordinator.ready;
    if (!halved)
        wanted.ready = (int)usec_max(wanted.ready, facts->lock.coordinator.ready);
    /* A waiter has to say that its kernel is held, and to notice when that ends. */
    bool news = wanted.kernels != facts->lock.coordinator.kernels;
    wanted.label = stopped || halved || news ? id_from(CALL_ALL)
                   : called                  ? call_token(called->name)
                                             : (Id){0};
    return wanted;
}

/* Whether the rest can wait for the next renewal. */
static bool says_enough(const Coordinator *stored, const Coordinator *wanted, bool stopped)
{
    Id token = call_token(wanted->called);
    bool heard = streq(stored->label.text, CALL_ALL) ||
                 (!stopped && (!wanted->called[0] || id_equal(&stored->label, &token)));
    bool grown = wanted->ready > 2 * stored->ready + FEW_WAITERS ||
                 wanted->tickets > 2 * stored->tickets + FEW_WAITERS;
    return same_call(stored, wanted) && heard && !grown && stored->waits == wanted->waits &&
           stored->kernels == wanted->kernels;
}

static bool has_just_started_a_node(const Facts *facts)
{
    const Slot *last = facts->lock.count > 0 ? &facts->lock.slots[facts->lock.count - 1] : NULL;
    return last && last->phase == PHASE_DRAINING && facts->cluster_now < last->created + JUST_STARTED_FOR;
}

/* Whom to call now, or NULL. `*wait` gets the time after which that may be another. */
static const QueueEntry *choose(const Facts *facts, const Order *order, Coordinating *work, Result *wait)
{
    const QueueEntry *next = order->next;
    Id token = next ? call_token(next->name) : (Id){0};
    if (!id_equal(&token, &work->next)) {
        work->next = token;
        work->its_turn = work->calling = (Stopwatch){0};
    }
    if (!next) {
        /* Nobody else wants the slot, so keep calling the node that did not answer. */
        const QueueEntry *silent = queue_find(&facts->queue, facts->lock.coordinator.called);
        return order->ready == 0 && silent && silent->misses > 0 ? silent : NULL;
    }

    bool retries = next->ticket.last_turn >= next->ticket.since && order->count > 1;
    Usec gap = (retries                          ? GAP_BEFORE_RETRY
                : has_just_started_a_node(facts) ? GAP_AFTER_START
                                                 : 0) -
               stopwatch_run(&work->its_turn, facts->now);
    if (gap > 0) {
        *wait = with_wake(*wait, gap);
        return NULL;
    }
    if (streq(facts->lock.coordinator.called, next->name) &&
        facts->lock.coordinator.called_turn == next->ticket.last_turn) {
        Usec left = usec_max(queue_call_timeout(next) - run_watched(facts, &work->calling),
                             -time_since(facts, facts->outages.settled));
        *wait = with_wake(*wait, usec_max(left, 1));
        wait->passes_over = left <= 0;
    } else {
        work->calling = (Stopwatch){0};
    }
    return next;
}

static Result lead(const Facts *facts, const Settings *settings, Coordinating *work)
{
    const Coordinator *stored = &facts->lock.coordinator;
    CLEAR(order_clear) Order order = order_of(&facts->queue, &facts->lock, facts->cluster_now);
    if (order.count == 0 && !lock_has_holders(&facts->lock)) {
        /* Its own ticket may be on its way. */
        if (has_own_ticket(facts))
            return wait_for_change();
        Result result = write_lock(facts);
        if (rollout_is_over(facts, &order))
            rollout_end(&result, facts, 0);
        coordinator_resign(&result.effect->lock);
        return result;
    }
    /* The tickets come by another watch, so that of a node which has just freed its slot may be late. */
    if (!rollout_is_over(facts, &order)) {
        work->quiet = (Stopwatch){0};
    } else if (stopwatch_run(&work->quiet, facts->now) >= TICKET_FOLLOWS_WITHIN) {
        Result result = write_lock(facts);
        rollout_end(&result, facts, order.count);
        return result;
    }

    bool stopped = fleet_is_stopped(facts, settings);
    if (stopped)
        order.next = NULL;
    Result wait = with_wake(wait_for_change(), time_until(facts, order.changes_at));
    if (work->quiet.running)
        wait = with_wake(wait, TICKET_FOLLOWS_WITHIN - time_since(facts, work->quiet.started));
    const QueueEntry *called = choose(facts, &order, work, &wait);
    Coordinator wanted = wanted_record(facts, &order, stopped ? NULL : called, stopped);
    Usec renew_in = time_until(facts, stored->renewed +
                                          (order.ready > 0 && !stopped ? RENEW_EVERY : DORMANT_RENEW_EVERY));
    if (wait.passes_over || (renew_in > 0 && says_enough(stored, &wanted, stopped)))
        return with_wake(wait, renew_in);

    Result result = with_wait(write_lock(facts), wait);
    *lock_edit_coordinator(&result.effect->lock) = work->offered = wanted;
    /* Time bounds renewals, and the pace of the tickets bounds new calls. Only what was undone needs pacing.
     */
    result.unpaced =
        !same_call(&work->written, &wanted) || facts->cluster_now >= work->written.renewed + RENEW_EVERY;
    return result;
}

STAGE(coordinate)
{
    Coordinating *work = stage_memory(state, sizeof(*work));
    if (state->succeeded)
        work->written = work->offered;
    if (!is_coordinator(facts) || settings->dry_run) {
        work->next = (Id){0};
        return done();
    }
    Result result =
        facts->lock_known && facts->queue.complete ? lead(facts, settings, work) : wait_for_change();
    result.follows_tickets = true;
    return result;
}
