#include "cycle/chores/recovery.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/health.h"
#include "cycle/core/limits.h"
#include "cycle/core/trial.h"
#include "cycle/core/update.h"
#include "cycle/stages/healing.h"

typedef struct Recovery {
    Stopwatch watching, absence;
} Recovery;

/* A node that has lost the pods which did not start on it has not shown that they would. */
static bool runs_what_it_was_blamed_for(const Health *health, const Examination *found)
{
    FOR_EACH (workload, health->blamed.items, health->blamed.count)
        if (digests_have(&found->running, *workload))
            return true;
    return health->blamed.count == 0;
}

static Result await_recovery(const Facts *facts, const Settings *settings, Recovery *recovery)
{
    const Health *health = &facts->node.history.health;
    char cause[CAUSE_SIZE];
    if (lacks_expected_kernel(&facts->node, cause, sizeof(cause)))
        return wait_for_change();
    if (time_until(facts, health->recovers_at) > 0)
        return wait_for(time_until(facts, health->recovers_at));

    stopwatch_run(&recovery->watching, facts->now);
    LocalTime since = recovery->watching.started;
    if (health->unpatched && answer_since(facts, settings, CHECK_PATCHED, since) != ANSWER_YES)
        return ask_every(
            facts, CHECK_PATCHED, since,
            update_check_retry(settings, time_between(since, facts->answers[CHECK_PATCHED].answered)));
    CLEAR(examination_clear) Examination found = {0};
    bool listed = examine_self(facts, settings, since, &found);
    examination_describe(&found, true, cause);
    if (!listed || may_be_replaced(facts, &found, &recovery->absence) || cause[0] || found.new_revisions[0] ||
        (settings->daemonset_ready_timeout > 0 && !runs_what_it_was_blamed_for(health, &found)))
        return poll_own_pods(facts, settings, since);
    /* Only a failure before the first pass can have left storage to heal. */
    Result healed = health->since ? poll_until_healed(facts, settings, since, cause) : done();
    if (healed.kind != DONE)
        return healed;
    const LastAnswer *list = &facts->answers[CHECK_OWN_PODS];
    return time_since(facts, list->answered) > PODS_FRESH_FOR
               ? await_own_pods(facts, settings, time_plus(list->answered, 1))
               : done();
}

STAGE(watch_for_recovery)
{
    const Node *node = &facts->node;
    const Health *health = &node->history.health;
    Recovery *recovery = stage_memory(state, sizeof(*recovery));
    bool goes_back = trial_is_failing(facts) || node->history.trial.state == TRIAL_FAILED;
    if (health->verdict != HEALTH_FAILED || node->history.hook_due || node->record.state != RECORD_ABSENT ||
        is_now(facts, TAKING_OVER) || !history_is_ours(facts) || goes_back) {
        *recovery = (Recovery){0};
        return done();
    }

    bool recurred = health->recovers_at && has_booted_again(facts);
    Result result = recurred ? done() : await_recovery(facts, settings, recovery);
    if (result.kind != DONE)
        return result;
    result = write_node(facts);
    Health *changed = &node_patch_history(&result.effect->patch, node)->health;
    changed->boot_id = facts->boot_id;
    if (recurred)
        changed->recovers_at = facts->cluster_now + PROBATION;
    else
        conclude_health(&result.effect->patch, facts, settings, HEALTH_RECOVERED);
    return result;
}

STAGE(mark_health)
{
    const Node *node = &facts->node;
    const Health *health = &node->history.health;
    bool failed = health->verdict == HEALTH_FAILED;
    bool taints = failed ? !health->tainted && !lock_is_uninstalling(&facts->lock)
                         : node_has_taint(node, KEY_UNHEALTHY);
    bool unlabels =
        strmap_has(&node->labels, KEY_PROBATION) && !health_is_in_doubt(health) && !health->probation_ends;
    if (!(taints || unlabels) || node->record.state != RECORD_ABSENT || !history_is_ours(facts) ||
        node->history.state == RECORD_NEWER)
        return done();

    Result result = write_node(facts);
    NodePatch *patch = &result.effect->patch;
    node_patch_taint(patch, node, KEY_UNHEALTHY, failed);
    if (failed)
        node_patch_history(patch, node)->health.tainted = true;
    if (unlabels)
        strmap_set(&patch->labels, KEY_PROBATION, NULL);
    return result;
}

Result leave_the_count(const Facts *facts, const Settings *settings)
{
    const Failures *failed = &facts->lock.failed;
    bool halted = lock_halts(&facts->lock, settings->max_failed_nodes);
    for (size_t i = 0; i < failed->count; i++) {
        /* By name, since it may be back as a new Node. */
        if (!streq(failed->items[i].node, facts->node.name) || (halted && failed->items[i].recovered))
            continue;
        Result result = write_lock(facts);
        if (halted)
            result.effect->lock.failed.items[i].recovered = true;
        else
            failures_remove(&result.effect->lock.failed, i);
        return result;
    }
    return done();
}

/* Another node may have counted this one during its probation, and that takes a look to answer. */
STAGE(leave_failed_nodes)
{
    const Node *node = &facts->node;
    if (node->record.state != RECORD_ABSENT || health_is_in_doubt(&node->history.health) ||
        node->history.health.probation_ends)
        return done();
    return leave_the_count(facts, settings);
}
