#include "cycle/chores/own_probation.h"

#include "cycle/chores/recovery.h"
#include "cycle/core/health.h"
#include "cycle/core/limits.h"

STAGE(follow_own_pods)
{
    const Node *node = &facts->node;
    const LastAnswer *list = &facts->answers[CHECK_OWN_PODS];
    if (node->record.state != RECORD_ABSENT || !history_is_ours(facts) || settings->dry_run ||
        !check_applies(settings, CHECK_OWN_PODS) ||
        !(verdict_is_pending(facts) || node_is_on_probation(node)))
        return done();

    Result result = done();
    if (!list->pending.running &&
        (is_before(list->asked, facts->pods_changed) || list->value == ANSWER_ERROR)) {
        Usec pause = list->value == ANSWER_ERROR
                         ? PODS_POLL_MOST
                         : RETRY_FIRST + (Usec)facts->seen[CHECK_OWN_PODS].pod_count * RELIST_PER_POD;
        result = ask_every(facts, CHECK_OWN_PODS, LONG_AGO, pause);
    }
    result.follows_pods = true;
    return result;
}

/* The times are those of Facts.watched, or 0. */
typedef struct Serving {
    Stopwatch watching, troubled, due;
    Usec faulty_since;
    bool may_be_counted;
    Usec outages;

    Usec explained_until, explaining;
    bool cycles_listed;
} Serving;

/* A pod may replace one that another node has evicted, which only that node's records tell. Those are there
 * before the pod is, so one search for each pod is enough. DONE if none is due. */
static Result search_for_evictions(const Facts *facts, const Settings *settings, const StageState *state,
                                   Serving *serving)
{
    if (state->succeeded == EFFECT_BIT(EFFECT_LIST_EVICTIONS)) {
        if (serving->cycles_listed) {
            serving->explained_until = serving->explaining;
            serving->explaining = 0;
        }
        serving->cycles_listed = !serving->cycles_listed;
    }
    const Sighting *seen = &facts->seen[CHECK_OWN_PODS];
    Usec left = NEVER;
    FOR_EACH (pod, seen->pods, seen->pod_count)
        if (pod->role == POD_OF_WORKLOAD && !pod->terminating &&
            pod->unsteady_since > serving->explained_until && !revision_was_evicted(facts, &facts->node, pod))
            left = usec_min(left, pod->unsteady_since + suspect_after(settings) / (pod->failing ? 10 : 2) -
                                      facts->watched);
    if (left > 0 && !serving->explaining)
        return with_wake(done(), left);
    serving->explaining = serving->explaining ? serving->explaining : facts->watched;
    /* In this order, a node that comes back meanwhile is not missed. */
    return list_evictions(serving->cycles_listed ? KEY_PROBATION : KEY_CYCLE);
}

static Health *edit_health(Result *result, const Facts *facts)
{
    *result = write_node(facts);
    return &node_patch_history(&result->effect->patch, &facts->node)->health;
}

static Result end_probation(const Facts *facts)
{
    Result result;
    Health *health = edit_health(&result, facts);
    health_conclude(health, health->verdict, 0);
    node_patch_unmark_health(&result.effect->patch, &facts->node);
    return result;
}

/* Another node may have counted this one while it looked bad or was cut off. */
static Result settle_the_count(const Facts *facts, const Settings *settings, const StageState *state,
                               Serving *serving)
{
    serving->may_be_counted |=
        facts->outages.total > serving->outages + settings->daemonset_ready_timeout / 2;
    if (state->succeeded == EFFECT_BIT(EFFECT_READ_LOCK)) {
        serving->may_be_counted = false;
        serving->outages = facts->outages.total;
    }
    return serving->may_be_counted ? act(EFFECT_READ_LOCK) : leave_the_count(facts, settings);
}

static Result while_well(const Facts *facts, const Settings *settings, const StageState *state,
                         Serving *serving, const Examination *found)
{
    const Health *health = &facts->node.history.health;
    Result result = settle_the_count(facts, settings, state, serving);
    if (result.kind != DONE)
        return result;
    if (time_until(facts, health->probation_ends) <= 0)
        return end_probation(facts);
    bool carries = !health->carried && found->running.count > 0 && !found->applications[0];
    if (!health->doubted && !carries)
        return wait_for(time_until(facts, health->probation_ends));
    Health *changed = edit_health(&result, facts);
    changed->doubted = 0;
    changed->carried = carries ? facts->cluster_now : changed->carried;
    return result;
}

static Result while_bad(const Facts *facts, const Settings *settings, Serving *serving,
                        const Examination *found)
{
    const Health *health = &facts->node.history.health;
    const Failure *counted = failures_find(&facts->lock.failed, &facts->node.uid);
    Usec left = time_until_node_is_overdue(facts, settings, found, &serving->faulty_since);
    if (found->overdue || left <= 0 || (counted && counted->in_service && !counted->recovered)) {
        char cause[CAUSE_SIZE];
        stopwatch_run(&serving->due, facts->now);
        Result listed = await_own_pods(facts, settings, serving->due.started);
        examination_describe(found, true, cause);
        return listed.kind == DONE ? fail_health(facts, settings, (Fault){cause, found}) : listed;
    }
    serving->due = (Stopwatch){0};

    /* Others see the same for themselves, so a moment's fault is not worth a write. */
    Usec untold = usec_min(WORTH_TELLING_AFTER, settings->daemonset_ready_timeout / 2) -
                  time_since(facts, serving->troubled.started);
    serving->may_be_counted |= untold <= 0;
    if (health->doubted || untold > 0)
        return with_wake(with_wake(wait_for_change(), untold), left);
    Result result;
    Health *doubted = edit_health(&result, facts);
    doubted->doubted = facts->cluster_now;
    digests_merge(&doubted->baseline.evicted, &found->stuck_revisions, BASELINE_DIGESTS_MAX);
    return result;
}

static Result judge_boot(const Facts *facts, const Settings *settings)
{
    Result result;
    if (time_until(facts, facts->node.history.health.probation_ends) <= 0)
        return end_probation(facts);
    if (!facts->node.unschedulable)
        return fail_health(facts, settings, (Fault){UNASKED_BOOT, .recurs = true});
    edit_health(&result, facts)->boot_id = facts->boot_id;
    return result;
}

STAGE(serve_probation)
{
    const Node *node = &facts->node;
    Serving *serving = stage_memory(state, sizeof(*serving));
    bool between_cycles = is_now(facts, OUTSIDE_CYCLE) ||
                          (is_now(facts, ENDING) && node->history.health.cycle == facts->progress.cycle);
    if (!node->history.health.probation_ends || !between_cycles || !history_is_ours(facts) ||
        !lock_was_tried(facts) || settings->dry_run) {
        if (!node->history.health.probation_ends || !between_cycles)
            *serving = (Serving){0};
        return done();
    }
    if (!node_is_on_probation(node) || settings->daemonset_ready_timeout == 0 || node_is_leaving(node))
        return end_probation(facts);
    if (has_booted_again(facts))
        return judge_boot(facts, settings);

    CLEAR(examination_clear) Examination found = {0};
    stopwatch_run(&serving->watching, facts->now);
    LocalTime since = time_plus(serving->watching.started, -PODS_FRESH_FOR);
    if (!examine_self(facts, settings, since, &found))
        return poll_own_pods(facts, settings, since);
    Result search = search_for_evictions(facts, settings, state, serving);
    if (search.kind != DONE)
        return search;

    if (found.node[0] || found.pods_look_bad) {
        stopwatch_run(&serving->troubled, facts->now);
        Result result = while_bad(facts, settings, serving, &found);
        /* The watch shows neither a DaemonSet, nor a pod that has no node. */
        if (result.kind == WAIT && !result.checks)
            result = with_wait(result, poll_own_pods(facts, settings, serving->troubled.started));
        return with_wake(with_wait(result, search), found.changes_in);
    }
    serving->troubled = serving->due = (Stopwatch){0};
    serving->faulty_since = 0;
    return with_wake(with_wait(while_well(facts, settings, state, serving, &found), search),
                     found.changes_in);
}
