#include "drain/sparing.h"

#include "drain/outlook.h"

bool sparing_surges(const DrainPlan *plan, const PlannedPod *planned)
{
    const Workload *workload = planned->workload;
    if (!planned->can_surge || !workload || workload->spec.replicas != 1 || !workload->spec.surges ||
        workload->surge_given_up || planned_is_pinned(planned))
        return false;
    FOR_EACH (claim, planned->claims.items, planned->claims.count)
        if (!strlist_has(&planned->home->shared_claims, *claim))
            return false;
    return planned->has_surge_node || planned_may_find_a_node(plan, planned);
}

bool sparing_needs_replicas(const DrainPlan *plan, const PlannedPod *planned)
{
    if (!planned->workload || planned->state != POD_DUE || planned->finished || planned->deletion_time)
        return false;
    return (planned->ready && sparing_surges(plan, planned)) ||
           (plan->settings->replica_ready_timeout > 0 && !planned->budgets[0]);
}

/* WAIT_NONE once the surge is given up. */
static Wait judge_surge(const DrainPlan *plan, Workload *workload, Usec now, Usec *changes_at)
{
    const int *elsewhere = workload->outlook.elsewhere;
    Usec end = workload->missing_since + replica_timeout(plan->settings);
    /* It is for the Deployment to remove the old pod, which may wait for minReadySeconds. */
    if (elsewhere[PROSPECT_READY] && workload->spec.restarted_at == plan->terms.cycle && now < end) {
        *changes_at = usec_min(*changes_at, end);
        return WAIT_FOR_SURGE;
    }
    return elsewhere[PROSPECT_READY]    ? WAIT_NONE
           : elsewhere[PROSPECT_COMING] ? WAIT_FOR_SURGE
           : elsewhere[PROSPECT_STUCK]  ? WAIT_FOR_REPAIR
                                        : WAIT_NONE;
}

/* As under maxUnavailable: 1, where a member that no wait would bring does not count. */
static Wait judge_member(PlannedPod *planned, bool can_move)
{
    const Outlook *outlook = &planned->workload->outlook;
    bool is_last = outlook->elsewhere[PROSPECT_READY] + outlook->untouched + outlook->refused == 1;
    if (outlook->elsewhere[PROSPECT_STUCK])
        return WAIT_FOR_REPAIR;
    if (outlook->elsewhere[PROSPECT_COMING])
        return WAIT_FOR_REPLICA;
    if (outlook->moving || (outlook->refused && planned->refusals == 0))
        return WAIT_FOR_TURN;
    planned->group = can_move && !is_last ? GROUP_REPLACED_FIRST : GROUP_DOWNTIME;
    return WAIT_NONE;
}

/* As under minAvailable: 1. */
static Wait judge_replica(PlannedPod *planned, bool can_move)
{
    const Outlook *outlook = &planned->workload->outlook;
    bool untouched = planned->refusals == 0;
    if (outlook->elsewhere[PROSPECT_READY]) {
        planned->group = can_move ? GROUP_REPLICATED : GROUP_DOWNTIME;
        return WAIT_NONE;
    }
    if (can_move && outlook->untouched > untouched)
        return WAIT_NONE;
    if (outlook->elsewhere[PROSPECT_COMING])
        return WAIT_FOR_REPLICA;
    planned->group = GROUP_DOWNTIME;
    if (outlook->moving || (!can_move && outlook->movable) || (outlook->refused && untouched))
        return WAIT_FOR_TURN;
    return outlook->elsewhere[PROSPECT_STUCK] ? WAIT_FOR_REPAIR : WAIT_NONE;
}

/* One that is starting, as the previous node's replacement may be, has to start elsewhere before a Ready one
 * goes. One that was broken before goes last: its replacement would look like this drain's doing, if the
 * cycle were rolled back before the Node's history had a note of it. */
static Wait judge_unready(DrainPlan *plan, PlannedPod *planned, Usec now)
{
    const Workload *workload = planned->workload;
    bool replicated = workload_size(workload) > 1;
    if (replicated && outlook_pod_looks_broken(plan, planned, now) &&
        !cluster_ask(&plan->cluster, INQUIRY_NODES, planned->number))
        return WAIT_FOR_SURVEY;
    planned->was_broken = replicated && outlook_pod_was_broken(plan, planned, now);
    if (planned->was_broken)
        plan_note_broken(plan, workload_digest(workload, planned->namespace, planned->name));
    bool is_awaited = (replicated || workload->own->next_of_workload) && !planned->was_broken &&
                      planned_can_move(plan, planned);
    planned->group = is_awaited ? GROUP_REPLACED_FIRST : GROUP_DOWNTIME;
    return WAIT_NONE;
}

Wait sparing_judge(DrainPlan *plan, PlannedPod *planned, Usec now, Usec *changes_at)
{
    Workload *workload = planned->workload;
    bool surge = planned->ready && sparing_surges(plan, planned);
    bool one_at_a_time = workload->kind == WORKLOAD_STATEFULSET;
    planned->group = GROUP_REPLACED_FIRST;
    planned->was_broken = false;
    if (surge || !workload->outlook.known)
        outlook_update(plan, planned, surge, now, changes_at);
    if (!planned->ready)
        return judge_unready(plan, planned, now);

    bool is_safe = !surge && (outlook_is_plain(workload) ||
                              (!one_at_a_time && workload->outlook.elsewhere[PROSPECT_READY]));
    if (!is_safe && !cluster_ask(&plan->cluster, INQUIRY_NODES, planned->number))
        return WAIT_FOR_SURVEY;
    if (!surge)
        return (one_at_a_time ? judge_member : judge_replica)(planned, planned_can_move(plan, planned));

    Wait wait = judge_surge(plan, workload, now, changes_at);
    if (wait)
        return wait;
    /* It is judged anew, since its budget may now be an impossible one. */
    workload->surge_given_up = true;
    *changes_at = now + 1;
    return WAIT_FOR_SURGE;
}
