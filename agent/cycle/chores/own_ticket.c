#include "cycle/chores/own_ticket.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/gates.h"
#include "cycle/core/limits.h"
#include "cycle/core/preflight.h"
#include "cycle/core/standing.h"
#include "queue/limits.h"

/* Keep a stored time that has passed, so that a window's opening costs no write. */
static Usec earliest_start(const Facts *facts)
{
    Usec now = facts->cluster_now, stored = facts->node.ticket.from;
    Usec rested = now + facts->rest.length - time_since(facts, facts->rest.began);
    bool may_go = !purpose_has_row(facts->purpose, KEEPS_TO_WINDOWS) || window_allows(facts);
    Usec from =
        usec_max(usec_max(facts->node.history.next_try, rested), may_go ? now : facts->window_changes_at);
    if (from != NEVER && llabs(usec_max(stored, now) - from) <= (from > now ? FROM_TOLERANCE : 0))
        return stored;
    return from > now ? from : 0;
}

/* Renew an objection only when the coordinator calls to ask whether it still stands. */
static Usec time_of_objection(const Facts *facts)
{
    Usec stored = facts->node.ticket.objected, age = facts->cluster_now - stored;
    bool asked = is_called(facts) && age > OBJECTION_GOOD_FOR / 2;
    return stored && !asked && age > -CLOCK_TOLERANCE ? stored : facts->cluster_now;
}

/* What stops the whole fleet is left out, so that the order is known when that is over. It borrows from
 * `facts`. */
static Ticket wanted_ticket(const Facts *facts, const Settings *settings)
{
    CLEAR(result_clear) Result gates = check_gates(facts, settings, GATES_OF_NODE);
    Check blocker = first_blocker(facts);
    bool objected = blocker == CHECK_ALERTS || blocker == CHECK_QUERIES;
    Usec from = earliest_start(facts);
    return (Ticket){
        .state = RECORD_OK,
        .lock = facts->releases.own_lock,
        .spec = own_slot_spec(facts, settings),
        .canaries = ramps_up(facts, settings),
        .since = node_needed_since(&facts->node, facts->cluster_now),
        .kernel = expected_kernel(facts),
        .update = expected_update(facts),
        .last_turn = own_last_turn(facts),
        .blocked = gates.kind == CANCEL || from == NEVER || (blocker != CHECK_COUNT && !objected),
        .from = from == NEVER ? 0 : from,
        .prometheus = settings->prometheus_digest,
        .objected = objected ? time_of_objection(facts) : 0,
    };
}

static Result update_ticket(const Facts *facts, const Settings *settings)
{
    const Ticket *stored = &facts->node.ticket;
    bool waits = is_now(facts, QUEUED);
    if (waits ? !facts->lock_known : !is_now(facts, OUTSIDE_CYCLE) || facts->need == ANSWER_NONE)
        return done();
    if (!waits || facts->mistake[0] || lock_is_uninstalling(&facts->lock)) {
        if (stored->state == RECORD_ABSENT)
            return done();
        Result result = write_node(facts);
        result.effect->patch.ticket_edit = EDIT_REMOVE;
        return result;
    }

    Ticket wanted = wanted_ticket(facts, settings);
    if (ticket_equal(stored, &wanted))
        return with_wake(done(), time_until(facts, facts->window_changes_at));
    Result result = write_node(facts);
    result.effect->patch.ticket_edit = EDIT_SET;
    result.effect->patch.ticket = ticket_copy(&wanted);
    return result;
}

STAGE(keep_ticket)
{
    const Ticket *stored = &facts->node.ticket;
    if (settings->dry_run)
        return done();
    if (stored->state != RECORD_NEWER && releases_may_act_on(&facts->releases, stored->lock)) {
        Result result = update_ticket(facts, settings);
        /* In a halt the coordinator calls nobody. */
        result.leaves_queue = !purpose_has_row(facts->purpose, NEEDS_A_HEALTHY_FLEET) &&
                              lock_halts(&facts->lock, settings->max_failed_nodes);
        return result;
    }

    /* A Node has room for one ticket, and the release that has it may be paused for good. */
    Result result = done();
    result.leaves_queue = true;
    return result;
}
