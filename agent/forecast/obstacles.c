#include "forecast/obstacles.h"

#include "base/text.h"
#include "cycle/table.h"
#include "forecast/openings.h"
#include "records/tools.h"

static void follow_purpose(Turn *turn)
{
    if (!turn->settings || !PURPOSES[turn->purpose].overrule)
        return;
    turn->overruled = xcalloc(1, sizeof(*turn->overruled));
    *turn->overruled = *turn->settings;
    PURPOSES[turn->purpose].overrule(turn->overruled);
    turn->settings = turn->overruled;
}

void find_needed(Forecast *forecast, bool all)
{
    int without_agent = 0;
    FOR_EACH (turn, forecast->turns, forecast->count) {
        const Node *node = &turn->node;
        bool assumed = all && turn->selected;
        bool maintenance = node_steering(node, KEY_MAINTENANCE, forecast->now).set;
        /* A ticket with no update is for a reboot that goes first. */
        bool updates = pending_update_is_ready(&node->update) &&
                       streq(node->update.lock, forecast->lock_name) &&
                       (node->ticket.state != RECORD_OK || node->ticket.update.text[0]);
        turn->purpose = node->record.state == RECORD_OK             ? node->record.purpose
                        : maintenance                               ? PURPOSE_MAINTENANCE
                        : node->history.trial.state == TRIAL_FAILED ? PURPOSE_REVERT
                        : updates                                   ? PURPOSE_UPDATE
                                                                    : PURPOSE_REBOOT;
        follow_purpose(turn);
        bool asks = maintenance || updates || node->condition.required == ANSWER_YES ||
                    node_steering(node, KEY_REQUESTED, forecast->now).set;
        bool recorded =
            streq(node->ticket.lock, forecast->lock_name) ||
            (node_is_in_cycle(node) && (!node->record.lock || streq(node->record.lock, forecast->lock_name)));
        /* A node with neither settings nor a problem is another release's. */
        turn->needed = recorded || (turn->settings || turn->settings_unknown ? asks || assumed
                                                                             : asks && turn->agent_problem);
        without_agent += assumed && !turn->needed;
    }
    if (without_agent > 0)
        forecast_note(forecast, "Nodes with no agent under this lock are left out: %d.", without_agent);
}

/* Whether other settings are tried, and the agent's report follows from those that it runs with. */
static bool report_is_replaced(const Forecast *forecast, const Turn *turn)
{
    Turn as_it_runs = *turn;
    as_it_runs.settings = turn->running;
    return turn_tries_settings(turn) &&
           (turn->has_blocking_pod || next_opening(forecast, &as_it_runs, forecast->now, 1).opens == NEVER);
}

/* What only the agent can find out, such as an inhibitor. */
static void check_own_report(const Forecast *forecast, Turn *turn)
{
    const Node *node = &turn->node;
    const char *message = node->condition.message;
    bool explained = turn->blocked || turn_has_obstacle(turn, "hold") || report_is_replaced(forecast, turn);
    bool tells = node_says(&turn->node, REASON_BLOCKED) || node_says(&turn->node, REASON_REBOOT_LOOP);
    if (node_says(&turn->node, REASON_CHECK_FAILED) || (node->ticket.blocked && !explained))
        turn_add_obstacle(turn, "agent", CANNOT_START, "%s",
                          tells || !node->ticket.blocked ? message : "its agent has found it unable to go");
    else if (node_says(&turn->node, REASON_BLOCKED) && !explained && !node->ticket.objected)
        turn_add_obstacle(turn, "agent", MAY_FINISH, "%s", message);
}

/* The node that Prometheus has stopped asks on behalf of all with the same questions. */
static void spread_alerts(Forecast *forecast)
{
    FOR_EACH (asker, forecast->turns, forecast->count) {
        const Ticket *ticket = &asker->node.ticket;
        if (!ticket->objected || !node_says(&asker->node, REASON_BLOCKED) || !asker->settings ||
            turn_has_obstacle(asker, "alert") ||
            asker->settings->prometheus_digest != asker->running->prometheus_digest)
            continue;
        FOR_EACH (turn, forecast->turns, forecast->count)
            if (turn->needed && !node_is_in_cycle(&turn->node) && !turn_has_obstacle(turn, "alert") &&
                turn->settings && (turn == asker || turn->node.ticket.prometheus == ticket->prometheus))
                turn_add_obstacle(turn, "alert", CANNOT_FINISH, "%s", asker->node.condition.message);
    }
}

static void check_cycle(Turn *turn, Usec now)
{
    const Node *node = &turn->node;
    const Health *health = &node->history.health;
    Usec stall_after = turn->settings ? turn->settings->stall_after : 0;
    if (node_has_failed_in_cycle(node))
        turn_add_obstacle(turn, "cycle", CANNOT_START, "it has failed its %s: %s",
                          STORED_PURPOSES[turn->purpose].name, health->cause);
    else if (node_is_overdue(node, now) ||
             (stall_after > 0 && now > node->record.since + stall_after && node_is_down_for_reboot(node)))
        turn_add_obstacle(turn, "cycle", CANNOT_START, "it has not come back from the reboot of %s",
                          time_text_seconds(node->record.since).text);
    else if (!record_is_usable(node->record.state))
        turn_add_obstacle(turn, "cycle", CANNOT_START, "its cycle record %s",
                          record_problem(node->record.state));
    else if (turn->agent_problem && !cycle_record_is_committed(&node->record))
        turn_add_obstacle(turn, "agent", CANNOT_START, "%s", turn->agent_problem);
}

static void check_maintenance(Turn *turn, Usec now)
{
    const Node *node = &turn->node;
    if (turn->purpose != PURPOSE_MAINTENANCE || node_is_handed_back(node))
        return;
    SteeringText why = steering_text("maintenance", node_steering(node, KEY_MAINTENANCE, now));
    turn_add_obstacle(turn, "maintenance", CANNOT_FINISH, "it %s its slot until it is handed back, for %s",
                      node_is_in_maintenance(node) ? "keeps" : "will keep", why.text);
    turn->stuck_for = turn->stuck_for ? turn->stuck_for : NEVER;
}

void find_obstacles(Forecast *forecast)
{
    Steering pause = lock_pause(&forecast->lock, forecast->now);
    if (pause.set)
        forecast_note(forecast, "%s.%s", steering_text("The fleet is paused", pause).text,
                      pause.until == NEVER ? " The times assume that it is unpaused now." : "");

    FOR_EACH (turn, forecast->turns, forecast->count) {
        if (!turn->needed)
            continue;
        if (node_is_in_cycle(&turn->node)) {
            check_cycle(turn, forecast->now);
        } else if (turn->agent_problem || !turn->settings) {
            turn_add_obstacle(turn, "agent", CANNOT_START, "%s",
                              turn->agent_problem ? turn->agent_problem : "it has no agent under this lock");
        } else {
            add_closed_gates(forecast, turn, GATES_OF_NODE);
            const char *tool = strmap_get(&forecast->tools, turn->node.name);
            if (tool)
                turn_add_obstacle(turn, "tool", CANNOT_START, TOOL_AT_WORK, tool);
            check_own_report(forecast, turn);
            add_closed_gates(forecast, turn, ~0U);
        }
        check_maintenance(turn, forecast->now);
        if (turn->settings && turn->settings->dry_run)
            forecast_note(forecast, "Agents run with --dry-run. The times assume that it is removed now.");
    }
    spread_alerts(forecast);
}
