#include "cycle/stages/verdict.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/health.h"
#include "cycle/core/limits.h"
#include "cycle/stages/cooling.h"

/* For a cycle that kured or 0.1.0 has taken part in, or whose history was removed. */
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
    Health *health = begin_health(&result.effect->patch, facts, settings);
    health->needed_since = slot->created;
    if (baseline_is_empty(&health->baseline))
        health->baseline = baseline_of_pods(&slot->daemons);
    return result;
}

/* Fails the node for a wrong kernel or a second boot, since waiting cannot mend those. */
static Result check_boot(const Facts *facts, const Settings *settings)
{
    char cause[CAUSE_SIZE];
    if (has_booted_again(facts) && !facts->node.unschedulable && settings->daemonset_ready_timeout > 0)
        return fail_health(facts, settings, (Fault){UNASKED_BOOT, .recurs = true});
    return lacks_expected_kernel(&facts->node, cause, sizeof(cause))
               ? fail_health(facts, settings, (Fault){cause})
               : done();
}

/* Lists the pods again first, since the last list may be a whole poll old. The caller keeps `*due`. */
static Result fail_if_still_so(const Facts *facts, const Settings *settings, const Examination *found,
                               Stopwatch *due)
{
    char cause[CAUSE_SIZE];
    stopwatch_run(due, facts->now);
    Result listed = await_own_pods(facts, settings, time_plus(due->started, -PODS_FRESH_FOR));
    examination_describe(found, true, cause);
    return listed.kind == DONE ? fail_health(facts, settings, (Fault){cause, found}) : listed;
}

typedef struct Waiting {
    Stopwatch absence, due;
} Waiting;

/* Waits until the node is as before, or has failed for not being so within `timeout` of the uncordon. The
 * status speaks of `told`. */
static Result await_health(const Facts *facts, const Settings *settings, StageState *state, Usec timeout,
                           Usec told)
{
    Waiting *waiting = stage_memory(state, sizeof(*waiting));
    const LastAnswer *list = &facts->answers[CHECK_OWN_PODS];
    LocalTime since = time_plus(state->entered, -PODS_FRESH_FOR);
    Result result = check_boot(facts, settings);
    if (result.kind != DONE)
        return result;
    CLEAR(examination_clear) Examination found = {0};
    Result poll = poll_own_pods(facts, settings, since);
    if (!examine_self(facts, settings, since, &found))
        return list->value == ANSWER_ERROR ? with_status(poll, REASON_COOLING, "%s", list->detail) : poll;

    Usec left =
        health_time_left(facts, settings->daemonset_ready_timeout > 0 ? timeout + found.allowance : NEVER);
    /* An agent that has restarted knows neither of an outage, nor whether the node was well in between. */
    Usec watched_for = facts->watched - facts->started.since_start;
    left = usec_min(usec_max(left, told - watched_for), health_time_left(facts, NEVER));
    /* New pods may keep coming, and probation sees to the later ones. */
    bool starting = found.applications[0] &&
                    (found.pods_look_bad || found.oldest_start <= facts->node.history.health.since +
                                                                      settings->daemonset_ready_timeout);
    char cause[CAUSE_SIZE];
    examination_describe(&found, starting, cause);
    if (found.overdue || ((found.node[0] || found.system_pods[0]) && left <= 0) ||
        (starting && health_time_left(facts, NEVER) <= 0))
        return fail_if_still_so(facts, settings, &found, &waiting->due);
    waiting->due = (Stopwatch){0};

    /* A new revision may be the one to blame, so it is waited for and fails nobody. */
    if (!cause[0] && found.new_revisions[0] && left > 0)
        TEXT_FORMAT(cause, "these pods are not Ready again: %s", found.new_revisions);
    bool absent = may_be_replaced(facts, &found, &waiting->absence);
    if (!cause[0] && !absent) {
        /* The list may have waited for the Node, or for a write's turn. */
        bool stale = time_since(facts, list->answered) > PODS_FRESH_FOR;
        return stale ? await_own_pods(facts, settings, time_plus(list->answered, 1)) : done();
    }
    poll = with_wake(with_wake(poll, left), found.changes_in);
    return cause[0] ? with_status(poll, REASON_COOLING, "waiting up to %s, because %s",
                                  duration_text(told).text, cause)
                    : poll;
}

STAGE(await_pods)
{
    Usec timeout = settings->daemonset_ready_timeout;
    return verdict_is_pending(facts) ? await_health(facts, settings, state, timeout, timeout) : done();
}

typedef struct Crashes {
    bool watching;
    Usec last, noticed; /* The first as in SeenPod, the second in the API server's time. */
    Usec faulty_since;
    Stopwatch due;
} Crashes;

/* During a soak or a release delay, each of which a crash starts again. What stays wrong for a whole timeout
 * fails the node, even if it is over by their end. */
STAGE(keep_watch)
{
    const Health *health = &facts->node.history.health;
    Crashes *crashes = stage_memory(state, sizeof(*crashes));
    CLEAR(examination_clear) Examination found = {0};
    bool waits = (health->canary && settings->canary_soak > 0) || settings->lock_release_delay > 0;
    if (!verdict_is_pending(facts) || !waits || !examine_self(facts, settings, LONG_AGO, &found))
        return done();
    Usec left = time_until_node_is_overdue(facts, settings, &found, &crashes->faulty_since);
    if (found.overdue || left <= 0)
        return fail_if_still_so(facts, settings, &found, &crashes->due);

    crashes->due = (Stopwatch){0};
    if (crashes->watching && found.last_crash > crashes->last)
        crashes->noticed = facts->cluster_now;
    crashes->watching = true;
    crashes->last = usec_max(crashes->last, found.last_crash);
    if (health->last_crash >= crashes->noticed)
        return with_wake(with_wake(done(), found.changes_in), left);
    if (health->crashes + 1 >= CRASHES_TO_FAIL) {
        char cause[CAUSE_SIZE];
        TEXT_FORMAT(cause, "pods that had been Ready have crashed %d times, the last being %s",
                    CRASHES_TO_FAIL, found.crashed[0] ? found.crashed : "gone by now");
        return fail_health(facts, settings, (Fault){cause, .recurs = true});
    }
    Result result = write_node(facts);
    Health *counted = &node_patch_history(&result.effect->patch, &facts->node)->health;
    counted->crashes++;
    counted->last_crash = crashes->noticed;
    return result;
}

/* What was true before the hook and the release delay must still be. A pod that is not Ready just now gets
 * the whole timeout again, or a canary's as long as it has soaked. */
STAGE(judge_health)
{
    const History *history = &facts->node.history;
    const Health *health = &history->health;
    const LastAnswer *hook = &facts->answers[hook_check(HOOK_POST_REBOOT)];
    if (!verdict_is_pending(facts) || (history->hook_due && came_back_late(health)))
        return done();
    if (history->hook_due) {
        char cause[MESSAGE_SIZE];
        TEXT_FORMAT(cause, "--lock-ttl passed, and %s",
                    hook->detail[0] ? hook->detail : "the post-reboot hook had not");
        return fail_health(facts, settings, (Fault){cause});
    }

    Usec before =
        -timeout_left(facts, health->since, health->since) - time_watched_since(facts, state->entered);
    Usec grace = usec_min(settings->daemonset_ready_timeout,
                          health->canary && settings->canary_soak > 0 ? settings->canary_soak : NEVER);
    Result result = await_health(facts, settings, state, before + grace, grace);
    if (result.kind != DONE)
        return result;
    result = write_node(facts);
    Health *judged = &node_patch_history(&result.effect->patch, &facts->node)->health;
    if (!judged->cause[0] && health->expires && timeout_left(facts, health->since, health->expires) <= 0)
        TEXT_COPY(judged->cause, "--lock-ttl passed before the node was seen to be healthy");
    conclude_health(&result.effect->patch, facts, settings,
                    judged->cause[0] ? HEALTH_RECOVERED : HEALTH_PASSED);
    return result;
}
