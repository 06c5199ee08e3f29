#include "cycle/stages/count.h"

#include "cycle/core/control_plane.h"
#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/core/standing.h"

/* The census counts the nodes that other tools are at work on, so those are looked for first. */
static Result take_census(const Facts *facts, const Settings *settings)
{
    const LastAnswer *tools = &facts->answers[CHECK_OTHER_TOOLS];
    if (time_since(facts, tools->answered) > PREFLIGHT_FRESH_FOR ||
        (tools->value == ANSWER_YES && cluster_is_large(facts) &&
         !facts->seen[CHECK_OTHER_TOOLS].with_cordoned))
        return ask(CHECK_OTHER_TOOLS, time_plus(tools->answered, 1));
    return tools->value == ANSWER_YES ? list_nodes_for_census(facts, settings)
                                      : cancel_because("%s", tools->detail);
}

static Result count_again_soon(const Facts *facts, const Settings *settings, Usec waited)
{
    Usec left = usec_min(RECOUNT_FIRST + waited / 4, RECOUNT_MOST) - time_since(facts, facts->census.started);
    return left > 0 ? wait_for(left) : take_census(facts, settings);
}

STAGE(count_others)
{
    const Census *census = &facts->census;
    if (!census->complete || is_before(census->started, state->entered))
        return take_census(facts, settings);
    if (census->unknown_lock)
        return releases_owner(&facts->releases, census->unknown_lock) == OWNER_UNKNOWN
                   ? find_other_lock(census->unknown_lock)
                   : list_nodes_for_census(facts, settings);

    /* On the DaemonSet every waiter sees the halt, without taking a slot to find out. So does this node's
     * guard. */
    if (purpose_has_row(facts->purpose, NEEDS_A_HEALTHY_FLEET) && census_halts(census, &facts->lock)) {
        Result result = write_lock(facts);
        count_as_failed(&result, facts, settings, &census->failed);
        return result;
    }

    Usec waited = time_between(state->entered, census->started);
    SlotSpec spec = own_slot_spec(facts, settings);
    if (census->canaries.count > 0)
        return with_status(count_again_soon(facts, settings, waited), REASON_WAITING_FOR_LOCK,
                           "this node has a slot, but waits for the verdict on the canary %s",
                           census->canaries.names);
    if (census->in_cycle.count >=
        (ramps_up(facts, settings) ? ramp_limit(&spec, census->passed, census->maintained) : spec.limit))
        return with_status(count_again_soon(facts, settings, waited), REASON_WAITING_FOR_LOCK,
                           "this node has a slot, but waits for nodes that are still in a cycle: %s",
                           census->in_cycle.names);
    if (census->other_zone.count > 0)
        return with_status(count_again_soon(facts, settings, waited), REASON_WAITING_FOR_LOCK,
                           "this node has a slot, but waits for nodes with another %s: %s",
                           settings->topology_key, census->other_zone.names);
    Result guard = check_control_plane(facts, settings);
    if (guard.kind == CANCEL)
        guard.kind = FAIL;
    return guard;
}

STAGE(spare_this_node)
{
    const Census *census = &facts->census;
    char cause[MESSAGE_SIZE];
    Usec waited = usec_max(time_between(state->entered, census->started), 0);
    if (census_has_room_beside_tools(census, cause) && census_spares_one_more(census, cause))
        return done();
    if (waited >= usec_min(KEEP_SLOT_WHILE_UNAVAILABLE, settings->period))
        return fail_because("%s", cause);
    return with_status(count_again_soon(facts, settings, waited), REASON_BLOCKED, "%s", cause);
}
