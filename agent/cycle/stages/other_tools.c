#include "cycle/stages/other_tools.h"

#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/stages/evict.h"
#include "records/tools.h"

typedef struct Yielding {
    Stopwatch suspected; /* The drain has seen a tool's pod, and sees nothing while it is stopped. */
    Stopwatch waited;
} Yielding;

/* DONE if no tool is at work. Otherwise its message names the tool. */
static Result find_tool(const Facts *facts, const Settings *settings, Stopwatch *suspected)
{
    ToolText tool = tool_working_on(&facts->node);
    if (tool.text[0])
        return with_status(wait_for_change(), REASON_DRAINING, TOOL_AT_WORK, tool.text);
    const LastAnswer *lease = &facts->answers[CHECK_LEASED];
    if (facts->node.history.lease_due && lease->value == ANSWER_NO)
        return with_status(wait_for_change(), REASON_DRAINING, "%s", lease->detail);
    if (!facts->drain.tool_pod && !suspected->running)
        return done();

    stopwatch_run(suspected, facts->now);
    Answer answer = answer_since(facts, settings, CHECK_OTHER_TOOLS, suspected->started);
    if (answer == ANSWER_YES) {
        *suspected = (Stopwatch){0};
        return done();
    }
    return with_status(
        ask_every(facts, CHECK_OTHER_TOOLS, suspected->started, usec_min(TOOL_POLL, settings->period)),
        REASON_DRAINING, "%s",
        answer == ANSWER_NONE ? "another tool's pod is on the node"
                              : facts->answers[CHECK_OTHER_TOOLS].detail);
}

STAGE(yield_to_other_tools)
{
    Yielding *yielding = stage_memory(state, sizeof(*yielding));
    Result result = find_tool(facts, settings, &yielding->suspected);
    if (result.kind == DONE) {
        yielding->waited = (Stopwatch){0};
        return result;
    }
    Usec left = HELD_BACK_FOR_AT_MOST - run_watched(facts, &yielding->waited);
    if (facts->node.record.cordon != CORDON_NONE)
        left = usec_min(left, drain_time_left(facts, settings));
    if (left > 0)
        return with_status(with_wake(result, left), REASON_DRAINING, "the drain waits: %s", result.message);
    CLEAR(result_clear) Result wait = result;
    return fail_because("the drain has waited for too long: %s", wait.message);
}

/* The debt is stored first, so that no crash leaves the Lease behind. */
STAGE(take_lease)
{
    bool *owed = stage_memory(state, sizeof(*owed));
    *owed |= state->succeeded;
    if (!facts->seen[CHECK_OTHER_TOOLS].has_leases)
        return done();
    if (!*owed) {
        Result result = write_node(facts);
        History *history = node_patch_history(&result.effect->patch, &facts->node);
        history->lease_due = true;
        str_replace(&history->lock, facts->releases.own_lock);
        return result;
    }
    Answer answer = answer_since(facts, settings, CHECK_LEASED, state->entered);
    if (answer == ANSWER_NONE)
        return facts->answers[CHECK_UNLEASED].pending.running ? wait_for_change()
                                                              : ask(CHECK_LEASED, state->entered);
    return answer == ANSWER_YES ? done() : fail_because("%s", facts->answers[CHECK_LEASED].detail);
}

Usec lease_duration(const Facts *facts, const Settings *settings)
{
    bool open_ended = STORED_PURPOSES[facts->node.record.purpose].open_ended && is_now(facts, TAKEN_OUT);
    return open_ended ? LEASE_IN_MAINTENANCE : settings->reboot_timeout + LEASE_OUTLASTS_REBOOT_BY;
}

/* A node that has failed is medik8s's to mend. */
static bool wants_lease(const Facts *facts)
{
    const CycleRecord *record = &facts->node.record;
    const Health *health = &facts->node.history.health;
    if (record->state == RECORD_ABSENT)
        return is_now(facts, PREPARING) || health->verdict == HEALTH_PENDING;
    return !is_now(facts, RETURNING) || !node_has_failed_in_cycle(&facts->node);
}

typedef struct Leasing {
    bool holds;
    Stopwatch trying; /* It runs until the Lease is back, also if the history has lost the debt. */
} Leasing;

STAGE(keep_lease)
{
    Leasing *leasing = stage_memory(state, sizeof(*leasing));
    bool due = facts->node.history.lease_due && history_is_ours(facts) && !settings->dry_run;
    if (!due && !leasing->trying.running)
        return done();
    if (leasing->holds != (due && wants_lease(facts)))
        *leasing = (Leasing){!leasing->holds, {true, facts->now}};
    /* Side by side, the two could end either way. */
    if (facts->answers[leasing->holds ? CHECK_UNLEASED : CHECK_LEASED].pending.running)
        return wait_for_change();

    Check check = leasing->holds ? CHECK_LEASED : CHECK_UNLEASED;
    Usec tried_for = stopwatch_run(&leasing->trying, facts->now);
    bool is_so = answer_since(facts, settings, check, leasing->trying.started) == ANSWER_YES;
    if (leasing->holds && is_so)
        return ask_every(facts, check, leasing->trying.started, RENEW_LEASE_EVERY);
    /* It cannot be given back if its namespace has gone, with the role. */
    if (leasing->holds || (!is_so && tried_for < lease_duration(facts, settings)))
        return ask_every(facts, check, leasing->trying.started,
                         usec_min(TOOL_POLL + tried_for / 4, recheck_interval(settings)));
    if (!due) {
        *leasing = (Leasing){0};
        return done();
    }
    Result result = write_node(facts);
    node_patch_history(&result.effect->patch, &facts->node)->lease_due = false;
    return result;
}

STAGE(note_own_removal)
{
    const Slot *slot = own_slot(facts);
    bool leaving = node_is_leaving(&facts->node);
    if (is_now(facts, OUTSIDE_CYCLE | PREPARING | DRAINING) || (!leaving && !(slot && slot->leaving)))
        return done();
    Result result = facts->lock_known && slot ? note_removal(facts, &facts->node, slot) : done();
    result.follows_lock = true;
    return result;
}
