#include "drain/rules.h"

#include "base/text.h"
#include "drain/order.h"
#include "drain/sparing.h"

static void wake_at_cluster_time(Usec time, Instant now, Usec *wake_at)
{
    if (time != NEVER && time > now.cluster)
        *wake_at = usec_min(*wake_at, time - now.cluster + now.local);
}

static bool is_job_to_wait_for(const Worklist *worklist, const Resident *resident, Instant now, Usec *wake_at)
{
    const Settings *settings = worklist->settings;
    if (!resident->job || resident->finished || resident->deletion_time || resident->state == POD_EVICTED)
        return false;
    bool forced = settings->force_reboot && settings->drain_wait_timeout > 0 && worklist->terms.cordoned_at;
    Usec end = forced ? drain_timeout_end(&worklist->terms, worklist->terms.cordoned_at,
                                          settings->drain_wait_timeout)
                      : NEVER;
    wake_at_cluster_time(end, now, wake_at);
    return now.cluster < end;
}

bool rules_evict_unchanged(const Worklist *worklist, const Resident *resident)
{
    return !resident->ready && sparing_needs_replicas(worklist, resident);
}

void rules_choose_guarded(const Worklist *worklist, Namespace *namespace)
{
    FOR_EACH (workload, namespace->workloads, namespace->workload_count)
        (*workload)->guarded = false;
    FOR_EACH (resident, worklist->pods, worklist->count)
        if (resident->home == namespace && sparing_needs_replicas(worklist, resident))
            resident->workload->guarded = true;
}

static bool can_never_go(Worklist *worklist, const Resident *resident)
{
    const Budget *budget = resident->budgets[0];
    const Workload *workload = resident->workload;
    if (!resident->running || !budget || worklist_is_forced(worklist) ||
        (resident->ready && sparing_surges(worklist, resident)))
        return false;
    if (resident->budgets[1] || !workload || resident_has_managed_budget(resident))
        return resident->budgets[1];
    if (!resident->ready && budget_allows(budget, false))
        return false;
    /* The pod that a surge has made in vain must not pass for one that is on its way. */
    if (workload->surge_given_up && budget->status.desired > 0 && !budget_allows(budget, resident->ready))
        return true;
    int replicas = workload->spec.replicas;
    if (budget_can_never_spare(budget, replicas, (int)usec_max(budget->trapped_here, 1)))
        return true;
    if (budget_can_never_spare(budget, replicas, budget->covered_here))
        (void)cluster_ask(&worklist->cluster, INQUIRY_NODES, resident->number);
    return false;
}

/* What keeps this pod, and with it all others, on the node. */
static Wait reason_to_stop(Worklist *worklist, const Resident *resident, Instant now, Usec *wake_at)
{
    Cluster *cluster = &worklist->cluster;
    if (is_job_to_wait_for(worklist, resident, now, wake_at))
        return WAIT_FOR_JOB;
    if (resident->state != POD_DUE || !resident->home)
        return WAIT_NONE;
    bool known = resident->arrival <= resident->home->surveyed;
    if (resident->ready)
        known &= cluster_ask(cluster, INQUIRY_WEBHOOKS, resident->number);
    if (resident->workload && resident->claims.count > 0)
        known &= cluster_ask(cluster, INQUIRY_VOLUMES, resident->number);
    if (known && can_never_go(worklist, resident))
        return WAIT_IN_VAIN;
    return known && !cluster->wanted[INQUIRY_NODES] ? WAIT_NONE : WAIT_FOR_SURVEY;
}

/* Of a pod whose replicas are not looked at. */
static Group plain_group(const Worklist *worklist, const Resident *resident)
{
    const Budget *budget = resident->budgets[0];
    if (!resident->workload || !resident_can_move(worklist, resident))
        return GROUP_DOWNTIME;
    if (budget && budget->status.desired > 0)
        return GROUP_REPLACED_FIRST;
    if (workload_size(resident->workload) <= 1)
        return GROUP_DOWNTIME;
    /* A Ready one may be waiting for it to start elsewhere. */
    return resident->ready ? GROUP_REPLICATED : GROUP_REPLACED_FIRST;
}

static Wait reason_to_wait(Worklist *worklist, Resident *resident, Instant now, Usec *wake_at)
{
    Namespace *home = resident->home;
    if (!home || resident->finished)
        return WAIT_NONE;
    bool guarded = sparing_needs_replicas(worklist, resident),
         budgeted = resident->running && resident->budgets[0];
    /* As when its budget has been removed. */
    if (guarded && !resident->workload->replicas_known && home->current)
        home->outdated = true;
    if ((guarded || budgeted) && (!home->current || home->outdated)) {
        bool waited = resident->wait > WAIT_FOR_SURVEY && resident->wait <= WAIT_FOR_BUDGET;
        return waited && !home->problem ? resident->wait : WAIT_FOR_SURVEY;
    }
    if (guarded) {
        Usec changes_at = NEVER;
        Wait wait = sparing_judge(worklist, resident, now.cluster, &changes_at);
        wake_at_cluster_time(changes_at, now, wake_at);
        return wait;
    }
    resident->group = plain_group(worklist, resident);
    return !budgeted || resident->budgets[1] || budget_allows(resident->budgets[0], resident->ready)
               ? WAIT_NONE
               : WAIT_FOR_BUDGET;
}

static void take_stock(Worklist *worklist)
{
    memset(worklist->cluster.wanted, 0, sizeof(worklist->cluster.wanted));
    FOR_EACH (holder, worklist->cluster.holders, worklist->cluster.holder_count)
        holder->matters = false;
    FOR_EACH (each, worklist->namespaces, worklist->namespace_count) {
        Namespace *namespace = *each;
        namespace->guards_pods = namespace->holds_pods = false;
        FOR_EACH (workload, namespace->workloads, namespace->workload_count) {
            (*workload)->own = NULL;
            (*workload)->outlook.known = false;
        }
        FOR_EACH (budget, namespace->budgets, namespace->budget_count)
            (*budget)->covered_here = (*budget)->trapped_here = 0;
    }
    FOR_EACH (resident, worklist->pods, worklist->count) {
        Workload *workload = resident->workload;
        Budget *budget = resident->budgets[0];
        if (!workload || resident->finished)
            continue;
        resident->next_of_workload = workload->own;
        workload->own = resident;
        /* One that is put straight back restores its budget. */
        bool returns = workload->spec.names_node || resident->constraints.ignores_cordon;
        if (budget && resident->state == POD_DUE && resident->running && !returns) {
            budget->covered_here++;
            budget->trapped_here += !resident_can_move(worklist, resident);
        }
    }
}

static void stop_for(Worklist *worklist, Wait wait)
{
    worklist->stopped = wait > worklist->stopped ? wait : worklist->stopped;
}

void rules_judge(Worklist *worklist, Instant now, Usec *wake_at)
{
    take_stock(worklist);
    worklist->stopped = worklist->listed ? WAIT_NONE : WAIT_FOR_SURVEY;
    FOR_EACH (resident, worklist->pods, worklist->count) {
        stop_for(worklist, reason_to_stop(worklist, resident, now, wake_at));
        wake_at_cluster_time(worklist_given_up_at(worklist, resident), now, wake_at);
    }

    bool stopped = worklist->stopped;
    FOR_EACH (resident, worklist->pods, worklist->count) {
        bool due = resident->state == POD_DUE;
        Wait wait = stopped ? reason_to_stop(worklist, resident, now, wake_at) : WAIT_NONE;
        if (!wait && due && resident->in_flight)
            wait = resident->wait;
        else if (!wait && due)
            wait = stopped ? WAIT_FOR_OTHERS : reason_to_wait(worklist, resident, now, wake_at);
        resident->wait = wait;
        stop_for(worklist, wait == WAIT_FOR_REPAIR ? wait : WAIT_NONE);
    }
    stop_for(worklist, worklist->cluster.wanted[INQUIRY_NODES] ? WAIT_FOR_SURVEY : WAIT_NONE);
    if (!worklist->stopped)
        order_pods(worklist, now.cluster);

    FOR_EACH (resident, worklist->pods, worklist->count) {
        if (resident->wait == WAIT_FOR_REPLICA || resident->wait == WAIT_FOR_SURGE)
            stopwatch_run(&resident->spared, (LocalTime){now.local});
        if (resident->state != POD_DUE || !resident->home || worklist->stopped == WAIT_FOR_JOB)
            continue;
        resident->home->guards_pods |=
            (resident->running && resident->budgets[0]) || sparing_needs_replicas(worklist, resident);
        resident->home->holds_pods |= resident->wait > WAIT_FOR_SURVEY;
    }
}

/* When a request for it may be sent. */
static Usec next_request_at(const Worklist *worklist, const Resident *resident, Instant now, bool evicting)
{
    if (resident->in_flight)
        return NEVER;
    if (resident->state == POD_UNSURE)
        return resident->retry_at;
    if (resident->state != POD_DUE || !evicting || !resident_is_in_the_way(worklist, resident, now.cluster) ||
        worklist->stopped)
        return NEVER;
    /* The attempt may succeed, so a webhook's last backend waits for its budget and then for a place. */
    if (resident->wait == WAIT_FOR_BUDGET && resident_has_managed_budget(resident) &&
        !order_is_last_backend(worklist, resident))
        return usec_max(resident->retry_at, resident->ask_operator_at);
    bool restarts = resident->wait == WAIT_FOR_SURGE && sparing_surges(worklist, resident) &&
                    resident->workload->missing > 0 &&
                    resident->workload->spec.restarted_at != worklist->terms.cycle;
    return restarts || resident->wait == WAIT_NONE ? resident->retry_at : NEVER;
}

Resident *rules_next(Worklist *worklist, Instant now, bool evicting, Move *ret_move, Usec *wake_at)
{
    rules_judge(worklist, now, wake_at);
    FOR_EACH (resident, worklist->pods, worklist->count) {
        Usec at = next_request_at(worklist, resident, now, evicting);
        if (at > now.local) {
            *wake_at = usec_min(*wake_at, at);
            continue;
        }
        *ret_move = resident->state == POD_UNSURE      ? MOVE_FIND_DAEMONSET
                    : resident->wait == WAIT_FOR_SURGE ? MOVE_RESTART_ROLLOUT
                                                       : MOVE_EVICT;
        resident->in_flight = true;
        resident->recounted = false;
        resident->ask_operator_at = now.local + ASK_OPERATOR_EVERY;
        if (*ret_move == MOVE_EVICT && resident->budgets[0] && resident->ready)
            resident->budgets[0]->spent++;
        return resident;
    }
    return NULL;
}

void rules_answered(Resident *resident, Move move, bool accepted)
{
    Budget *budget = resident->budgets[0];
    resident->in_flight = resident->has_place = false;
    /* A status that has come meanwhile most likely shows this eviction, and no other may follow. */
    if (move == MOVE_EVICT && budget && budget->spent > 0 && (!accepted || resident->recounted))
        budget->spent--;
}
