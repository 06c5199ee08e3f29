#include "drain/rules.h"

#include "base/text.h"
#include "drain/order.h"
#include "drain/sparing.h"

static void wake_at_cluster_time(Usec time, Instant now, Usec *wake_at)
{
    if (time != NEVER && time > now.cluster)
        *wake_at = usec_min(*wake_at, time - now.cluster + now.local);
}

static bool is_job_to_wait_for(const DrainPlan *plan, const PlannedPod *planned, Instant now, Usec *wake_at)
{
    const Settings *settings = plan->settings;
    if (!planned->job || planned->finished || planned->deletion_time || planned->state == POD_EVICTED)
        return false;
    bool forced = settings->force_reboot && settings->drain_wait_timeout > 0 && plan->terms.cordoned_at;
    Usec end = forced ? drain_timeout_end(&plan->terms, plan->terms.cordoned_at, settings->drain_wait_timeout)
                      : NEVER;
    wake_at_cluster_time(end, now, wake_at);
    return now.cluster < end;
}

bool rules_evict_unchanged(const DrainPlan *plan, const PlannedPod *planned)
{
    return !planned->ready && sparing_needs_replicas(plan, planned);
}

void rules_choose_guarded(const DrainPlan *plan, Namespace *namespace)
{
    FOR_EACH (workload, namespace->workloads, namespace->workload_count)
        (*workload)->guarded = false;
    FOR_EACH (planned, plan->pods, plan->count)
        if (planned->home == namespace && sparing_needs_replicas(plan, planned))
            planned->workload->guarded = true;
}

static bool can_never_go(DrainPlan *plan, const PlannedPod *planned)
{
    const Budget *budget = planned->budgets[0];
    const Workload *workload = planned->workload;
    if (!planned->running || !budget || plan_is_forced(plan) ||
        (planned->ready && sparing_surges(plan, planned)))
        return false;
    if (planned->budgets[1] || !workload || planned_has_managed_budget(planned))
        return planned->budgets[1];
    if (!planned->ready && budget_allows(budget, false))
        return false;
    /* The pod that a surge has made in vain must not pass for one that is on its way. */
    if (workload->surge_given_up && budget->status.desired > 0 && !budget_allows(budget, planned->ready))
        return true;
    int replicas = workload->spec.replicas;
    if (budget_can_never_spare(budget, replicas, (int)usec_max(budget->trapped_here, 1)))
        return true;
    if (budget_can_never_spare(budget, replicas, budget->covered_here))
        (void)cluster_ask(&plan->cluster, INQUIRY_NODES, planned->number);
    return false;
}

/* What keeps this pod, and with it all others, on the node. */
static Wait reason_to_stop(DrainPlan *plan, const PlannedPod *planned, Instant now, Usec *wake_at)
{
    Cluster *cluster = &plan->cluster;
    if (is_job_to_wait_for(plan, planned, now, wake_at))
        return WAIT_FOR_JOB;
    if (planned->state != POD_DUE || !planned->home)
        return WAIT_NONE;
    bool known = planned->arrival <= planned->home->surveyed;
    if (planned->ready)
        known &= cluster_ask(cluster, INQUIRY_WEBHOOKS, planned->number);
    if (planned->workload && planned->claims.count > 0)
        known &= cluster_ask(cluster, INQUIRY_VOLUMES, planned->number);
    if (known && can_never_go(plan, planned))
        return WAIT_IN_VAIN;
    return known && !cluster->wanted[INQUIRY_NODES] ? WAIT_NONE : WAIT_FOR_SURVEY;
}

/* Of a pod whose replicas are not looked at. */
static Group plain_group(const DrainPlan *plan, const PlannedPod *planned)
{
    const Budget *budget = planned->budgets[0];
    if (!planned->workload || !planned_can_move(plan, planned))
        return GROUP_DOWNTIME;
    if (budget && budget->status.desired > 0)
        return GROUP_REPLACED_FIRST;
    if (workload_size(planned->workload) <= 1)
        return GROUP_DOWNTIME;
    /* A Ready one may be waiting for it to start elsewhere. */
    return planned->ready ? GROUP_REPLICATED : GROUP_REPLACED_FIRST;
}

static Wait reason_to_wait(DrainPlan *plan, PlannedPod *planned, Instant now, Usec *wake_at)
{
    Namespace *home = planned->home;
    if (!home || planned->finished)
        return WAIT_NONE;
    bool guarded = sparing_needs_replicas(plan, planned), budgeted = planned->running && planned->budgets[0];
    /* As when its budget has been removed. */
    if (guarded && !planned->workload->replicas_known && home->current)
        home->outdated = true;
    if ((guarded || budgeted) && (!home->current || home->outdated)) {
        bool waited = planned->wait > WAIT_FOR_SURVEY && planned->wait <= WAIT_FOR_BUDGET;
        return waited && !home->problem ? planned->wait : WAIT_FOR_SURVEY;
    }
    if (guarded) {
        Usec changes_at = NEVER;
        Wait wait = sparing_judge(plan, planned, now.cluster, &changes_at);
        wake_at_cluster_time(changes_at, now, wake_at);
        return wait;
    }
    planned->group = plain_group(plan, planned);
    return !budgeted || planned->budgets[1] || budget_allows(planned->budgets[0], planned->ready)
               ? WAIT_NONE
               : WAIT_FOR_BUDGET;
}

static void take_stock(DrainPlan *plan)
{
    memset(plan->cluster.wanted, 0, sizeof(plan->cluster.wanted));
    FOR_EACH (holder, plan->cluster.holders, plan->cluster.holder_count)
        holder->matters = false;
    FOR_EACH (each, plan->namespaces, plan->namespace_count) {
        Namespace *namespace = *each;
        namespace->guards_pods = namespace->holds_pods = false;
        FOR_EACH (workload, namespace->workloads, namespace->workload_count) {
            (*workload)->own = NULL;
            (*workload)->outlook.known = false;
        }
        FOR_EACH (budget, namespace->budgets, namespace->budget_count)
            (*budget)->covered_here = (*budget)->trapped_here = 0;
    }
    FOR_EACH (planned, plan->pods, plan->count) {
        Workload *workload = planned->workload;
        Budget *budget = planned->budgets[0];
        if (!workload || planned->finished)
            continue;
        planned->next_of_workload = workload->own;
        workload->own = planned;
        /* One that is put straight back restores its budget. */
        bool returns = workload->spec.names_node || planned->constraints.ignores_cordon;
        if (budget && planned->state == POD_DUE && planned->running && !returns) {
            budget->covered_here++;
            budget->trapped_here += !planned_can_move(plan, planned);
        }
    }
}

static void stop_for(DrainPlan *plan, Wait wait)
{
    plan->stopped = wait > plan->stopped ? wait : plan->stopped;
}

void rules_judge(DrainPlan *plan, Instant now, Usec *wake_at)
{
    take_stock(plan);
    plan->stopped = plan->listed ? WAIT_NONE : WAIT_FOR_SURVEY;
    FOR_EACH (planned, plan->pods, plan->count) {
        stop_for(plan, reason_to_stop(plan, planned, now, wake_at));
        wake_at_cluster_time(plan_given_up_at(plan, planned), now, wake_at);
    }

    bool stopped = plan->stopped;
    FOR_EACH (planned, plan->pods, plan->count) {
        bool due = planned->state == POD_DUE;
        Wait wait = stopped ? reason_to_stop(plan, planned, now, wake_at) : WAIT_NONE;
        if (!wait && due && planned->in_flight)
            wait = planned->wait;
        else if (!wait && due)
            wait = stopped ? WAIT_FOR_OTHERS : reason_to_wait(plan, planned, now, wake_at);
        planned->wait = wait;
        stop_for(plan, wait == WAIT_FOR_REPAIR ? wait : WAIT_NONE);
    }
    stop_for(plan, plan->cluster.wanted[INQUIRY_NODES] ? WAIT_FOR_SURVEY : WAIT_NONE);
    if (!plan->stopped)
        order_pods(plan, now.cluster);

    FOR_EACH (planned, plan->pods, plan->count) {
        if (planned->wait == WAIT_FOR_REPLICA || planned->wait == WAIT_FOR_SURGE)
            stopwatch_run(&planned->spared, (LocalTime){now.local});
        if (planned->state != POD_DUE || !planned->home || plan->stopped == WAIT_FOR_JOB)
            continue;
        planned->home->guards_pods |=
            (planned->running && planned->budgets[0]) || sparing_needs_replicas(plan, planned);
        planned->home->holds_pods |= planned->wait > WAIT_FOR_SURVEY;
    }
}

/* When a request for it may be sent. */
static Usec next_request_at(const DrainPlan *plan, const PlannedPod *planned, Instant now, bool evicting)
{
    if (planned->in_flight)
        return NEVER;
    if (planned->state == POD_UNSURE)
        return planned->retry_at;
    if (planned->state != POD_DUE || !evicting || !planned_is_in_the_way(plan, planned, now.cluster) ||
        plan->stopped)
        return NEVER;
    /* The attempt may succeed, so a webhook's last backend waits for its budget and then for a place. */
    if (planned->wait == WAIT_FOR_BUDGET && planned_has_managed_budget(planned) &&
        !order_is_last_backend(plan, planned))
        return usec_max(planned->retry_at, planned->ask_operator_at);
    bool restarts = planned->wait == WAIT_FOR_SURGE && sparing_surges(plan, planned) &&
                    planned->workload->missing > 0 &&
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
    planned->in_flight = planned->has_place = false;
    /* A status that has come meanwhile most likely shows this eviction, and no other may follow. */
    if (move == MOVE_EVICT && budget && budget->spent > 0 && (!accepted || planned->recounted))
        budget->spent--;
}
