#include "cycle/stages/verdict.h"

#include "cycle/health.h"
#include "cycle/limits.h"
#include "cycle/stages/cooling.h"

/* For a cycle that kured or an older agent has taken part in, or whose history was removed. */
STAGE(adopt_verdict)
{
    const History *history = &facts->node.history;
    if (!lock_was_tried(facts))
        return wait_for_change();
    const Slot *slot = own_slot(facts);
    if (!is_cooling(facts) || history->state == RECORD_NEWER ||
        (history_covers(facts, slot) && history->restored != history->last_reboot) ||
        (history->health.cycle == slot->created &&
         (history->health.needed_since || history->health.verdict != HEALTH_PENDING)))
        return done();

    Result result = write_node(facts);
    Health *health = begin_health(&result.effect->patch, facts);
    health->needed_since = slot->created;
    strmap_merge(&health->pods, &slot->daemons);
    return result;
}

/* Waits until the node is healthy, or has failed for not being so within `timeout` of the uncordon. The
 * status speaks of `told`. */
static Result await_health(const Facts *facts, const Settings *settings, StageState *state, Usec timeout,
                           Usec told)
{
    const Answer *list = &facts->answers[CHECK_OWN_PODS];
    CLEAR(examination_clear) Examination found = {0};
    Result poll = examine(facts, settings, time_plus(state->entered, -PODS_FRESH_FOR),
                          stage_memory(state, sizeof(Stopwatch)), &found);
    Usec left = health_time_left(facts, settings->daemonset_ready_timeout > 0 ? timeout : NEVER);
    if (poll.kind == DONE)
        return poll;
    if (!found.cause[0])
        return list->verdict == VERDICT_ERROR ? with_status(poll, REASON_COOLING, "%s", list->detail) : poll;
    if (left > 0)
        return with_status(with_wake(poll, left), REASON_COOLING, "waiting up to %s, because %s",
                           duration_text(told).text, found.cause);
    /* The last list may be a whole poll old. */
    LocalTime deadline = time_plus(facts->now, left - PODS_FRESH_FOR);
    if (found.pods.count > 0 && is_before(list->asked, deadline))
        return ask(CHECK_OWN_PODS, time_plus(deadline, PODS_FRESH_FOR / 2));

    Result result = fail_health(facts, settings, found.cause, false);
    if (result.effect && result.effect->kind == EFFECT_WRITE_NODE) {
        StrMap *pods = &result.effect->patch.history.health.pods;
        strmap_clear(pods);
        strmap_merge(pods, &found.pods);
    }
    return result;
}

STAGE(await_pods)
{
    Usec timeout = settings->daemonset_ready_timeout;
    return verdict_is_pending(facts) ? await_health(facts, settings, state, timeout, timeout) : done();
}

/* What was true before the hook and the release delay must still be. A pod that is not Ready just now gets
 * the whole timeout again, or a canary's as long as it has soaked. */
STAGE(judge_health)
{
    const History *history = &facts->node.history;
    const Health *health = &history->health;
    const Answer *hook = &facts->answers[hook_check(HOOK_POST_REBOOT)];
    if (!verdict_is_pending(facts) || (history->hook_due && came_back_late(health)))
        return done();
    if (history->hook_due) {
        char cause[MESSAGE_SIZE];
        TEXT_FORMAT(cause, "--lock-ttl passed, and %s",
                    hook->detail[0] ? hook->detail : "the post-reboot hook had not");
        return fail_health(facts, settings, cause, false);
    }

    Usec before = facts->cluster_now - health->since - time_since(facts, state->entered);
    Usec grace = usec_min(settings->daemonset_ready_timeout,
                          health->canary && settings->canary_soak > 0 ? settings->canary_soak : NEVER);
    Result result = await_health(facts, settings, state, before + grace, grace);
    if (result.kind != DONE)
        return result;
    result = write_node(facts);
    Health *judged = &node_patch_history(&result.effect->patch, &facts->node)->health;
    if (!judged->cause[0] && health->expires && time_until(facts, health->expires) <= 0)
        TEXT_COPY(judged->cause, "--lock-ttl passed before the node was seen to be healthy");
    if (judged->cause[0])
        health_conclude(judged, HEALTH_RECOVERED);
    else
        health_pass(judged, facts->cluster_now);
    return result;
}
