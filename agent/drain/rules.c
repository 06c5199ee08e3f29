#include "drain/rules.h"

#include "base/text.h"

static void wake_at_cluster_time(Usec time, Instant now, Usec *wake_at)
{
    if (time != NEVER && time > now.cluster)
        *wake_at = usec_min(*wake_at, time - now.cluster + now.local);
}

Usec rules_replica_timeout(const Settings *settings)
{
    return settings->replica_ready_timeout > 0 ? settings->replica_ready_timeout : SURGE_TIMEOUT;
}

bool rules_pod_is_in_the_way(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now)
{
    return (planned->state != POD_STAYS || planned->wait == WAIT_FOR_JOB) &&
           cluster_now < plan_given_up_at(plan, planned);
}

static bool is_job_to_wait_for(const DrainPlan *plan, const PlannedPod *planned, Instant now, Usec *wake_at)
{
    const Settings *settings = plan->settings;
    if (!planned->job || planned->finished || planned->deletion_time || planned->state == POD_EVICTED)
        return false;
    bool forced = settings->force_reboot && settings->drain_wait_timeout > 0 && plan->terms.cordoned_at;
    Usec end = forced ? plan->terms.cordoned_at + settings->drain_wait_timeout : NEVER;
    wake_at_cluster_time(end, now, wake_at);
    return now.cluster < end;
}

bool rules_surges(const PlannedPod *planned)
{
    const Workload *workload = planned->workload;
    FOR_EACH (claim, planned->claims.items, planned->claims.count)
        if (!strlist_has(&planned->home->shared_claims, *claim))
            return false;
    return planned->can_surge && workload && workload->spec.replicas == 1 && workload->spec.surges &&
           !workload->given_up;
}

static bool needs_replicas(const DrainPlan *plan, const PlannedPod *planned)
{
    const Workload *workload = planned->workload;
    if (!workload || workload->given_up || planned->state != POD_DUE)
        return false;
    return rules_surges(planned) ||
           (workload->spec.replicas > 1 && plan->settings->replica_ready_timeout > 0 && !planned->budgets[0]);
}

void rules_choose_guarded(const DrainPlan *plan, Namespace *namespace)
{
    FOR_EACH (workload, namespace->workloads, namespace->workload_count)
        (*workload)->guarded = false;
    FOR_EACH (planned, plan->pods, plan->count)
        if (planned->home == namespace && needs_replicas(plan, planned))
            planned->workload->guarded = true;
}

static bool can_never_go(const DrainPlan *plan, const PlannedPod *planned)
{
    const Settings *settings = plan->settings;
    const Budget *budget = planned->budgets[0];
    const Workload *workload = planned->workload;
    if (!planned->running || !budget || (settings->force_reboot && settings->drain_timeout > 0) ||
        (planned->ready && rules_surges(planned)))
        return false;
    if (planned->budgets[1] || !workload)
        return planned->budgets[1];
    /* The pod that a surge has made in vain must not pass for one that is on its way. */
    bool surged_in_vain = workload->given_up && workload->spec.replicas == 1 && !budget->owned &&
                          budget->status.desired > 0 && !budget_allows(budget, planned->ready);
    return surged_in_vain || budget_is_impossible(budget, workload->spec.replicas);
}

/* What keeps this pod, and with it all others, on the node. */
static Wait reason_to_stop(const DrainPlan *plan, const PlannedPod *planned, Instant now, Usec *wake_at)
{
    if (is_job_to_wait_for(plan, planned, now, wake_at))
        return WAIT_FOR_JOB;
    if (planned->state != POD_DUE || !planned->home)
        return WAIT_NONE;
    if (planned->arrival > planned->home->surveyed)
        return WAIT_FOR_SURVEY;
    return can_never_go(plan, planned) ? WAIT_IN_VAIN : WAIT_NONE;
}

static void count_own_replica(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now)
{
    OwnReplicas *own = &planned->workload->own;
    bool evicted = planned->state == POD_EVICTED || (planned->in_flight && planned->wait != WAIT_FOR_SURGE);
    Usec timeout = rules_replica_timeout(plan->settings);
    /* As the previous node's replacement is, if it has landed here. It is about to be evicted, and start
     * elsewhere. */
    bool starting = !planned->ready && !planned->finished &&
                    cluster_now < start_has_failed_at(planned->start, timeout, &plan->terms);
    if (planned->deletion_time || evicted || starting) {
        own->leaving |= !planned->deletion_time || cluster_now < planned->deletion_time + timeout;
    } else if (!planned->finished) {
        own->staying++;
        own->untouched += planned->ready && planned->refusals == 0;
        own->refused += planned->ready && planned->refusals > 0;
    }
}

/* A watch may be behind, so a new list has the last word. */
static Usec time_left_in_doubt(const PlannedPod *planned, LocalTime now)
{
    Workload *workload = planned->workload;
    Usec left = REPLACEMENT_PLACED_WITHIN - stopwatch_run(&workload->doubted, now);
    if (left > 0 || workload->listed_again)
        return left;
    workload->listed_again = planned->home->outdated = true;
    return 1;
}

/* Whether a Ready pod stays until another replica is Ready. */
static bool waits_for_replica(const DrainPlan *plan, const PlannedPod *planned, Instant now, Usec *wake_at)
{
    Workload *workload = planned->workload;
    bool surge = rules_surges(planned), untouched = planned->refusals == 0;
    Usec timeout = rules_replica_timeout(plan->settings), changes_at = NEVER;
    Outlook outlook = workload_outlook(workload, workload->spec.replicas + surge, timeout, &plan->terms,
                                       now.cluster, &changes_at);
    if (!surge && (outlook == OUTLOOK_SAFE || workload->own.untouched > untouched))
        return false;
    /* After a surge, it is for the Deployment to remove the old pod. */
    bool unrestarted = surge && workload->spec.restarted_at != plan->terms.cycle;
    if (outlook <= OUTLOOK_COMING || unrestarted || (!surge && workload->own.refused > !untouched)) {
        outlook = OUTLOOK_COMING;
        workload->doubted = (Stopwatch){0};
        workload->listed_again = false;
    }

    LocalTime local = {now.local};
    Usec left = timeout - stopwatch_run(&workload->waited, local);
    if (outlook == OUTLOOK_DOUBTFUL)
        left = usec_min(left, time_left_in_doubt(planned, local));
    if (outlook == OUTLOOK_HOPELESS || left <= 0) {
        workload->given_up = true;
        /* That may make its budget an impossible one. */
        *wake_at = usec_min(*wake_at, now.local + 1);
        return surge;
    }
    wake_at_cluster_time(changes_at, now, wake_at);
    *wake_at = usec_min(*wake_at, now.local + left);
    return true;
}

static Wait reason_to_wait(const DrainPlan *plan, const PlannedPod *planned, Wait before, Instant now,
                           Usec *wake_at)
{
    Namespace *home = planned->home;
    bool guarded = planned->ready && needs_replicas(plan, planned);
    if (!guarded && !(planned->running && planned->budgets[0]))
        return WAIT_NONE;
    /* As when its budget has been removed. */
    if (guarded && !planned->workload->replicas_known && home->current)
        home->outdated = true;
    if (!home->current || home->outdated)
        return before > WAIT_FOR_SURVEY && before <= WAIT_FOR_BUDGET && !home->problem ? before
                                                                                       : WAIT_FOR_SURVEY;
    if (!guarded)
        return planned->budgets[1] || budget_allows(planned->budgets[0], planned->ready) ? WAIT_NONE
                                                                                         : WAIT_FOR_BUDGET;
    Wait wait = rules_surges(planned) ? WAIT_FOR_SURGE : WAIT_FOR_REPLICA;
    return waits_for_replica(plan, planned, now, wake_at) ? wait : WAIT_NONE;
}

void rules_judge(DrainPlan *plan, Instant now, Usec *wake_at)
{
    plan->stopped = plan->listed ? WAIT_NONE : WAIT_FOR_SURVEY;
    FOR_EACH (namespace, plan->namespaces, plan->namespace_count) {
        (*namespace)->guards_pods = (*namespace)->holds_pods = false;
        FOR_EACH (workload, (*namespace)->workloads, (*namespace)->workload_count)
            (*workload)->own = (OwnReplicas){0};
    }
    FOR_EACH (planned, plan->pods, plan->count) {
        Wait wait = reason_to_stop(plan, planned, now, wake_at);
        plan->stopped = wait > plan->stopped ? wait : plan->stopped;
        if (planned->workload)
            count_own_replica(plan, planned, now.cluster);
        wake_at_cluster_time(plan_given_up_at(plan, planned), now, wake_at);
    }

    FOR_EACH (planned, plan->pods, plan->count) {
        bool due = planned->state == POD_DUE;
        Wait wait = plan->stopped ? reason_to_stop(plan, planned, now, wake_at) : WAIT_NONE;
        if (!wait && due && planned->in_flight)
            wait = planned->wait;
        else if (!wait && due)
            wait =
                plan->stopped ? WAIT_FOR_OTHERS : reason_to_wait(plan, planned, planned->wait, now, wake_at);
        planned->wait = wait;
        if (!due || !planned->home || !planned->running || plan->stopped == WAIT_FOR_JOB)
            continue;
        planned->home->guards_pods |= planned->budgets[0] || needs_replicas(plan, planned);
        planned->home->holds_pods |= wait > WAIT_FOR_SURVEY;
    }
}

/* When a request for it may be sent. */
static Usec next_request_at(const DrainPlan *plan, const PlannedPod *planned, Instant now, bool evicting)
{
    if (planned->in_flight)
        return NEVER;
    if (planned->state == POD_UNSURE)
        return planned->retry_at;
    if (planned->state != POD_DUE || !evicting || !rules_pod_is_in_the_way(plan, planned, now.cluster))
        return NEVER;
    if (planned->wait == WAIT_FOR_BUDGET && planned->budgets[0] &&
        (planned->budgets[0]->owned || planned->has_operator))
        return usec_max(planned->retry_at, planned->ask_operator_at);
    bool restarts = planned->wait == WAIT_FOR_SURGE && rules_surges(planned) &&
                    planned->workload->spec.restarted_at != plan->terms.cycle;
    return restarts || planned->wait == WAIT_NONE ? planned->retry_at : NEVER;
}

PlannedPod *rules_next(DrainPlan *plan, Instant now, bool evicting, Move *ret_move, Usec *wake_at)
{
    rules_judge(plan, now, wake_at);
    FOR_EACH (planned, plan->pods, plan->count) {
        Usec at = next_request_at(plan, planned, now, evicting);
        if (at > now.local) {
            *wake_at = usec_min(*wake_at, at);
            continue;
        }
        *ret_move = planned->state == POD_UNSURE      ? MOVE_FIND_DAEMONSET
                    : planned->wait == WAIT_FOR_SURGE ? MOVE_RESTART_ROLLOUT
                                                      : MOVE_EVICT;
        planned->in_flight = true;
        planned->recounted = false;
        planned->ask_operator_at = now.local + ASK_OPERATOR_EVERY;
        if (*ret_move == MOVE_EVICT && planned->budgets[0] && planned->ready)
            planned->budgets[0]->spent++;
        return planned;
    }
    return NULL;
}

void rules_answered(PlannedPod *planned, Move move, bool accepted)
{
    Budget *budget = planned->budgets[0];
    planned->in_flight = false;
    /* A status that has come meanwhile most likely shows this eviction, and no other may follow. */
    if (move == MOVE_EVICT && budget && budget->spent > 0 && (!accepted || planned->recounted))
        budget->spent--;
}
