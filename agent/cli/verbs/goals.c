#include "cli/verbs/goals.h"

#include "base/kernel_version.h"
#include "base/text.h"
#include "cycle/core/status.h"

PRINTF(3) static Standpoint say(Standpoint outcome, char line[MESSAGE_SIZE], const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(line, MESSAGE_SIZE, format, args);
    va_end(args);
    return outcome;
}

/* `is_current` is false while the condition is from before the verb's change. */
static Standpoint say_condition(const Node *node, bool is_current, char line[MESSAGE_SIZE])
{
    if (node->condition.required == ANSWER_NONE)
        return say(UNDER_WAY, line, "no agent has reported from this node");
    return is_current ? say(UNDER_WAY, line, "%s: %s", node->condition.reason, node->condition.message)
                      : say(UNDER_WAY, line, "waiting for its agent to see the request");
}

static Standpoint judge_reboot(Awaited *awaited, const Node *node, Usec now, char line[MESSAGE_SIZE])
{
    const Health *health = &node->history.health;
    Steering request = node_steering(node, KEY_REQUESTED, now);
    bool requested = request.set;
    bool is_earlier = awaited->cycle && awaited->had_booted && health->cycle == awaited->cycle;
    if (is_earlier || requested)
        awaited->last_reboot = node->history.last_reboot;
    bool restored = node->history.last_reboot != awaited->last_reboot;
    bool judged =
        restored || (node->record.state == RECORD_OK && health->cycle == node->record.cycle && !is_earlier);
    const PastCycle *reversion = history_reversion(&node->history);
    if (restored && reversion && health->verdict != HEALTH_PENDING)
        return say(MISSED, line, "went back from kernel %s: %s", reversion->reverted_from.text,
                   reversion->cause);
    if (restored && health->verdict == HEALTH_PASSED)
        return say(REACHED, line, "passed, on kernel %s", node->kernel.text);
    if (judged && health->verdict > HEALTH_PASSED)
        return say(MISSED, line, "failed: %s", health->cause);
    if (node_is_overdue(node, now))
        return say(MISSED, line, "failed: it has not come back within --lock-ttl");
    if (!restored && !node_is_in_cycle(node) && !requested)
        return say(MISSED, line, "the request has expired, or was taken back");
    bool is_overtaken = request.urgent && node_says(node, REASON_OUTSIDE_WINDOW);
    return say_condition(node, (node->condition.required == ANSWER_YES && !is_overtaken) || restored, line);
}

static Standpoint judge_patch(Awaited *awaited, const Node *node, Usec now, char line[MESSAGE_SIZE])
{
    Standpoint outcome = judge_reboot(awaited, node, now, line);
    if (!kernel_version_is_below(node->kernel.text, awaited->kernel.text))
        return outcome;
    return say(outcome == UNDER_WAY ? UNDER_WAY : MISSED, line, "%s; it still runs %s, which is below %s",
               line, node->kernel.text, awaited->kernel.text);
}

/* It waits for the condition too, since the agent can write none once the machine is off. */
static Standpoint judge_drain([[maybe_unused]] Awaited *awaited, const Node *node, Usec now,
                              char line[MESSAGE_SIZE])
{
    if (!node_steering(node, KEY_MAINTENANCE, now).set)
        return say(MISSED, line, "the maintenance was taken back");
    if (node_is_in_maintenance(node) && node->unschedulable && node_says(node, REASON_MAINTENANCE))
        return say(REACHED, line, "drained, and yours until \"kubectl rota uncordon %s\"", node->name);
    return say_condition(
        node, !node_says(node, REASON_NOT_REQUIRED) && !node_says(node, REASON_OUTSIDE_WINDOW), line);
}

static Standpoint judge_return(Awaited *awaited, const Node *node, Usec now, char line[MESSAGE_SIZE])
{
    const History *history = &node->history;
    const Health *health = &history->health;
    bool in_cycle = node->record.purpose == PURPOSE_MAINTENANCE;
    /* The node may have been handed back before, by a command that did not wait for long enough. */
    bool judged = history_purpose(history, health->cycle) == PURPOSE_MAINTENANCE &&
                  (health->cycle == awaited->cycle || (!awaited->cycle && health_is_in_doubt(health)));
    if (in_cycle || judged)
        awaited->cycle = in_cycle ? node->record.cycle : health->cycle;

    if (node_steering(node, KEY_MAINTENANCE, now).set)
        return say(MISSED, line, "maintenance has been asked for again");
    if (!record_is_usable(node->record.state))
        return say(MISSED, line, "its cycle record %s", record_problem(node->record.state));
    if (judged && health->verdict == HEALTH_PASSED)
        return say(REACHED, line, "passed");
    if (judged && health->verdict > HEALTH_PASSED)
        return say(MISSED, line, "failed: %s", health->cause);
    if (node_says(node, REASON_MAINTENANCE) && in_cycle)
        return say(UNDER_WAY, line, "waiting for the machine to be up, and its agent to run");
    if (in_cycle || judged)
        return say_condition(node, true, line);
    return say(REACHED, line, "it is not in maintenance%s", node->unschedulable ? ", but is cordoned" : "");
}

const Goal GOAL_REBOOTED = {judge_reboot, "has passed", "have not passed", "The requests that are open stay"};
const Goal GOAL_PATCHED = {judge_patch, "has passed, and none is below that kernel",
                           "are still below that kernel, or have not passed",
                           "The requests that are open stay"};
const Goal GOAL_DRAINED = {judge_drain, "is drained", "are not drained",
                           "They will still be drained, unless \"kubectl rota uncordon\" cancels that"};
const Goal GOAL_HANDED_BACK = {judge_return, "is back", "have not passed",
                               "They are handed back all the same"};
