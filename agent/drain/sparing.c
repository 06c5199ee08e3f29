#include "drain/sparing.h"

#include "drain/outlook.h"

bool sparing_surges(const Worklist *worklist, const Resident *resident)
{
    const Workload *workload = resident->workload;
    if (!resident->can_surge || !workload || workload->spec.replicas != 1 || !workload->spec.surges ||
        workload->surge_given_up || resident_is_pinned(resident))
        return false;
    FOR_EACH (claim, resident->claims.items, resident->claims.count)
        if (!strlist_has(&resident->home->shared_claims, *claim))
            return false;
    return resident->has_surge_node || resident_may_find_a_node(worklist, resident);
}

bool sparing_needs_replicas(const Worklist *worklist, const Resident *resident)
{
    if (!resident->workload || resident->state != POD_DUE || resident->finished || resident->deletion_time)
        return false;
    return (resident->ready && sparing_surges(worklist, resident)) ||
           (worklist->settings->replica_ready_timeout > 0 && !resident->budgets[0]);
}

/* WAIT_NONE once the surge is given up. */
static Wait judge_surge(const Worklist *worklist, Workload *workload, Usec now, Usec *changes_at)
{
    const int *elsewhere = workload->outlook.elsewhere;
    Usec end = workload->missing_since + replica_timeout(worklist->settings);
    /* It is for the Deployment to remove the old pod, which may wait for minReadySeconds. */
    if (elsewhere[PROSPECT_READY] && workload->spec.restarted_at == worklist->terms.cycle && now < end) {
        *changes_at = usec_min(*changes_at, end);
        return WAIT_FOR_SURGE;
    }
    return elsewhere[PROSPECT_READY]    ? WAIT_NONE
           : elsewhere[PROSPECT_COMING] ? WAIT_FOR_SURGE
           : elsewhere[PROSPECT_STUCK]  ? WAIT_FOR_REPAIR
                                        : WAIT_NONE;
}

/* As under maxUnavailable: 1, where a member that no wait would bring does not count. */
static Wait judge_member(Resident *resident, bool can_move)
{
    const Outlook *outlook = &resident->workload->outlook;
    bool is_last = outlook->elsewhere[PROSPECT_READY] + outlook->untouched + outlook->refused == 1;
    if (outlook->elsewhere[PROSPECT_STUCK])
        return WAIT_FOR_REPAIR;
    if (outlook->elsewhere[PROSPECT_COMING])
        return WAIT_FOR_REPLICA;
    if (outlook->moving || (outlook->refused && resident->refusals == 0))
        return WAIT_FOR_TURN;
    resident->group = can_move && !is_last ? GROUP_REPLACED_FIRST : GROUP_DOWNTIME;
    return WAIT_NONE;
}

/* As under minAvailable: 1. */
static Wait judge_replica(Resident *resident, bool can_move)
{
    const Outlook *outlook = &resident->workload->outlook;
    bool untouched = resident->refusals == 0;
    if (outlook->elsewhere[PROSPECT_READY]) {
        resident->group = can_move ? GROUP_REPLICATED : GROUP_DOWNTIME;
        return WAIT_NONE;
    }
    if (can_move && outlook->untouched > untouched)
        return WAIT_NONE;
    if (outlook->elsewhere[PROSPECT_COMING])
        return WAIT_FOR_REPLICA;
    resident->group = GROUP_DOWNTIME;
    if (outlook->moving || (!can_move && outlook->movable) || (outlook->refused && untouched))
        return WAIT_FOR_TURN;
    return outlook->elsewhere[PROSPECT_STUCK] ? WAIT_FOR_REPAIR : WAIT_NONE;
}

/* One that is starting, as the previous node's replacement may be, has to start elsewhere before a Ready one
 * goes. One that was broken before goes last: its replacement would look like this drain's doing, if the
 * cycle were rolled back before the Node's history had a note of it. */
static Wait judge_unready(Worklist *worklist, Resident *resident, Usec now)
{
    const Workload *workload = resident->workload;
    bool replicated = workload_size(workload) > 1;
    if (replicated && outlook_pod_looks_broken(worklist, resident, now) &&
        !cluster_ask(&worklist->cluster, INQUIRY_NODES, resident->number))
        return WAIT_FOR_SURVEY;
    resident->was_broken = replicated && outlook_pod_was_broken(worklist, resident, now);
    if (resident->was_broken)
        worklist_note_broken(worklist, workload_digest(workload, resident->namespace, resident->name));
    bool is_awaited = (replicated || workload->own->next_of_workload) && !resident->was_broken &&
                      resident_can_move(worklist, resident);
    resident->group = is_awaited ? GROUP_REPLACED_FIRST : GROUP_DOWNTIME;
    return WAIT_NONE;
}

Wait sparing_judge(Worklist *worklist, Resident *resident, Usec now, Usec *changes_at)
{
    Workload *workload = resident->workload;
    bool surge = resident->ready && sparing_surges(worklist, resident);
    bool one_at_a_time = workload->kind == WORKLOAD_STATEFULSET;
    resident->group = GROUP_REPLACED_FIRST;
    resident->was_broken = false;
    if (surge || !workload->outlook.known)
        outlook_update(worklist, resident, surge, now, changes_at);
    if (!resident->ready)
        return judge_unready(worklist, resident, now);

    bool is_safe = !surge && (outlook_is_plain(workload) ||
                              (!one_at_a_time && workload->outlook.elsewhere[PROSPECT_READY]));
    if (!is_safe && !cluster_ask(&worklist->cluster, INQUIRY_NODES, resident->number))
        return WAIT_FOR_SURVEY;
    if (!surge)
        return (one_at_a_time ? judge_member : judge_replica)(resident,
                                                              resident_can_move(worklist, resident));

    Wait wait = judge_surge(worklist, workload, now, changes_at);
    if (wait)
        return wait;
    /* It is judged anew, since its budget may now be an impossible one. */
    workload->surge_given_up = true;
    *changes_at = now + 1;
    return WAIT_FOR_SURGE;
}
