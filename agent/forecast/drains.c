#include "forecast/drains.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/core/limits.h"
#include "drain/cluster_findings.h"
#include "drain/findings.h"
#include "drain/report.h"
#include "drain/rules.h"
#include "drain/sparing.h"

/* No label's key has a space. */
#define ANY_POD " pod"
#define CLAIM " claim"

static const char *const KINDS[] = {[WORKLOAD_DEPLOYMENT] = " Deployment",
                                    [WORKLOAD_STATEFULSET] = " StatefulSet",
                                    [WORKLOAD_REPLICASET] = " ReplicaSet"};

struct KnownReplica {
    Replica replica;
    const Turn *turn; /* Of its node, or NULL. */
};

Drains drains_begin(Forecast *forecast)
{
    FOR_EACH (turn, forecast->turns, forecast->count) {
        if (!turn->needed || !turn->settings || cycle_record_is_committed(&turn->node.record))
            continue;
        turn->drain = xcalloc(1, sizeof(*turn->drain));
        *turn->drain = worklist_new(turn->settings, NULL);
        turn->drain->terms.cycle = forecast->now;
        turn->drain->terms.needed_since = node_needed_since(&turn->node, forecast->now);
        turn->drain->terms.labels = strmap_copy(&turn->node.labels);
        worklist_begin_list(turn->drain);
    }
    return (Drains){forecast, .occupancy = {forecast}};
}

void drains_add_node(Drains *drains, const cJSON *json)
{
    Turn *turn = forecast_find(drains->forecast, json_string_or(json, "metadata.name", ""));
    if (!turn)
        return;
    node_traits_clear(&turn->traits);
    turn->traits = lasting_traits(json, &turn->node);
    drains->forecast->has_autoscaler |= node_shows_autoscaler(&turn->node);
}

void drains_add_volume(Drains *drains, const cJSON *json)
{
    occupancy_add_volume(&drains->occupancy, json);
}

static void keep_replica(Drains *drains, const Pod *pod, const Turn *turn)
{
    index_add(&drains->workloads, index_key(pod->namespace, pod->workload_kind_name, pod->workload),
              drains->replica_count);
    ARRAY_APPEND(drains->replicas, drains->replica_count, (KnownReplica){replica_of(pod), turn});
    drains->has_replicasets |= pod->workload_kind == WORKLOAD_REPLICASET;
}

/* The first of the selectors that the pod matches, or NULL. */
static const char *find_blocking_selector(const Settings *settings, const Pod *pod)
{
    const StrList *selectors = &settings->blocking_pod_selectors;
    if (selectors->count == 0)
        return NULL;
    CLEAR(strmap_clear) StrMap labels = json_strmap(pod->labels);
    FOR_EACH (text, selectors->items, selectors->count) {
        Error err;
        CLEAR(selector_clear) Selector selector = {0};
        if (selector_parse(*text, &selector, &err) >= 0 && selector_matches(&selector, &labels))
            return *text;
    }
    return NULL;
}

static void check_blocking(Turn *turn, const Pod *pod)
{
    if (pod->finished || node_is_in_cycle(&turn->node))
        return;
    const char *selector = find_blocking_selector(turn->settings, pod);
    if (selector)
        turn_add_obstacle(turn, "pod", CANNOT_START, "pod %s/%s matches --blocking-pod-selector=%s",
                          pod->namespace, pod->name, selector);
    if (turn_tries_settings(turn) && find_blocking_selector(turn->running, pod))
        turn->has_blocking_pod = true;
}

bool drains_add_pod(Drains *drains, const cJSON *json)
{
    Pod pod;
    if (!pod_decode(json, &pod))
        return false;
    Turn *turn = forecast_find(drains->forecast, pod.node);
    occupancy_add_pod(&drains->occupancy, &pod);
    if (pod.workload_kind && pod.restarts_always && !pod.finished)
        keep_replica(drains, &pod, turn);
    if (!turn || !turn->drain)
        return true;

    check_blocking(turn, &pod);
    if (!worklist_saw_pod(turn->drain, &pod, 0))
        turn_add_obstacle(turn, "pod", CANNOT_FINISH, "the node has more than %d pods, the limit for a drain",
                          WORKLIST_PODS_MAX);
    return true;
}

static void index_pod(Index *index, const Resident *resident, size_t turn)
{
    const char *namespace = resident->namespace;
    index_add(index, index_key(namespace, ANY_POD, ""), turn);
    FOR_EACH (label, resident->labels.pairs, resident->labels.count)
        index_add(index, index_key(namespace, label->key, label->value ? label->value : ""), turn);
    FOR_EACH (claim, resident->claims.items, resident->claims.count)
        index_add(index, index_key(namespace, CLAIM, *claim), turn);
    if (resident->workload && resident->workload->kind != WORKLOAD_OTHER)
        index_add(index, index_key(namespace, KINDS[resident->workload->kind], resident->workload->name),
                  turn);
}

void drains_end_pods(Drains *drains, bool (*exists)(const char *namespace, const char *name, void *userdata),
                     void *userdata)
{
    FOR_EACH (turn, drains->forecast->turns, drains->forecast->count) {
        if (!turn->drain)
            continue;
        worklist_end_list(turn->drain);
        FOR_EACH (resident, turn->drain->pods, turn->drain->count) {
            if (resident->state == POD_UNSURE)
                worklist_saw_daemonset(turn->drain, resident,
                                       exists(resident->namespace, resident->daemonset, userdata));
            if (resident->home)
                index_pod(&drains->turns, resident, (size_t)(turn - drains->forecast->turns));
        }
    }
    index_sort(&drains->turns);
    index_sort(&drains->workloads);
    occupancy_end_pods(&drains->occupancy);
}

/* The part of the turn's drain that is about the namespace of `json`, or NULL. */
static Namespace *namespace_in(const Drains *drains, const IndexEntry *entry, const cJSON *json,
                               Worklist **ret_worklist)
{
    *ret_worklist = drains->forecast->turns[entry->number].drain;
    return worklist_find_namespace(*ret_worklist, json_string(json, "metadata.namespace"));
}

static void offer_budget(const Drains *drains, uint64_t key, const cJSON *json, const Budget *budget,
                         const Selector *selector)
{
    Index found = index_find(&drains->turns, key);
    FOR_EACH (entry, found.entries, found.count) {
        Worklist *worklist;
        Namespace *namespace = namespace_in(drains, entry, json, &worklist);
        if (namespace)
            findings_add_budget(worklist, namespace, budget, selector);
    }
}

/* Of those that list values, the one that the fewest nodes have pods for; or NULL. */
static const Requirement *narrowest(const Drains *drains, const char *namespace, const Selector *selector)
{
    const Requirement *best = NULL;
    size_t least = SIZE_MAX;
    FOR_EACH (requirement, selector->items, selector->count) {
        size_t count = 0;
        FOR_EACH (value, requirement->values.items, requirement->values.count)
            count += index_find(&drains->turns, index_key(namespace, requirement->key, *value)).count;
        if (requirement->test == LABEL_IN && count < least) {
            best = requirement;
            least = count;
        }
    }
    return best;
}

bool drains_add_budget(Drains *drains, const cJSON *json)
{
    Budget budget;
    CLEAR(selector_clear) Selector selector = {0};
    const char *namespace = json_string_or(json, "metadata.namespace", "");
    if (!budget_decode(json, &budget, &selector))
        return false;

    const Requirement *requirement = narrowest(drains, namespace, &selector);
    if (!requirement)
        offer_budget(drains, index_key(namespace, ANY_POD, ""), json, &budget, &selector);
    else
        FOR_EACH (value, requirement->values.items, requirement->values.count)
            offer_budget(drains, index_key(namespace, requirement->key, *value), json, &budget, &selector);
    return true;
}

static Index find_object(const Drains *drains, const char *kind, const cJSON *json)
{
    return index_find(&drains->turns, index_key(json_string_or(json, "metadata.namespace", ""), kind,
                                                json_string_or(json, "metadata.name", "")));
}

void drains_add_workload(Drains *drains, WorkloadKind kind, const cJSON *json)
{
    Index found = find_object(drains, KINDS[kind], json);
    FOR_EACH (entry, found.entries, found.count) {
        Worklist *worklist;
        Namespace *namespace = namespace_in(drains, entry, json, &worklist);
        if (namespace)
            findings_add_workload(worklist, namespace, kind, json);
    }
}

void drains_add_claim(Drains *drains, const cJSON *json)
{
    Index found = find_object(drains, CLAIM, json);
    FOR_EACH (entry, found.entries, found.count) {
        Worklist *worklist;
        Namespace *namespace = namespace_in(drains, entry, json, &worklist);
        if (namespace)
            findings_add_claim(worklist, namespace, json);
    }
}

static void add_replicas(const Drains *drains, const Turn *turn, const Namespace *namespace,
                         Workload *workload)
{
    Index found =
        index_find(&drains->workloads, index_key(namespace->name, workload->kind_name, workload->name));
    FOR_EACH (entry, found.entries, found.count) {
        const KnownReplica *known = &drains->replicas[entry->number];
        if (known->turn == turn)
            continue;
        workload_put_replica(workload, replica_copy(&known->replica));
        /* One that is Ready on another node decides, unless every member counts. */
        if (workload->kind == WORKLOAD_STATEFULSET ? workload->count >= MEMBERS_KEPT : known->replica.ready)
            return;
    }
}

static void add_local_claims(const Drains *drains, const Turn *turn)
{
    Worklist *worklist = turn->drain;
    FOR_EACH (resident, worklist->pods, worklist->count)
        FOR_EACH (claim, resident->claims.items, resident->claims.count) {
            const Volume *volume = occupancy_find_volume(&drains->occupancy, resident->namespace, *claim);
            if (volume &&
                node_affinity_names(&volume->affinity, turn->node.name, worklist_hostname(worklist)))
                strlist_add(&worklist->cluster.local_claims, volume->claim);
        }
}

static void add_nodes(const Forecast *forecast, Worklist *worklist)
{
    worklist->cluster.has_autoscaler = forecast->has_autoscaler;
    FOR_EACH (turn, forecast->turns, forecast->count)
        findings_add_node(worklist, &turn->node, &turn->traits, forecast->now);
    findings_end_inquiry(worklist, INQUIRY_NODES, worklist->arrivals);
}

static void end_survey(const Drains *drains, const Turn *turn)
{
    add_local_claims(drains, turn);
    findings_end_inquiry(turn->drain, INQUIRY_VOLUMES, turn->drain->arrivals);
    /* A webhook's backend is taken for any other pod. */
    findings_end_inquiry(turn->drain, INQUIRY_WEBHOOKS, turn->drain->arrivals);
    FOR_EACH (each, turn->drain->namespaces, turn->drain->namespace_count) {
        Namespace *namespace = *each;
        rules_choose_guarded(turn->drain, namespace);
        FOR_EACH (workload, namespace->workloads, namespace->workload_count)
            if ((*workload)->guarded)
                add_replicas(drains, turn, namespace, *workload);
        findings_end(turn->drain, namespace, namespace->arrivals);
        namespace->listed_at = drains->forecast->now;
        namespace->current = true;
        namespace->outdated = false;
    }
}

static void note_wait(Turn *turn, const Resident *resident, Usec now)
{
    const Settings *settings = turn->settings;
    const Budget *budget = resident->budgets[0];
    /* The agent gives such a budget its full time, but nothing will make a new pod for it. */
    bool bare = resident->wait == WAIT_FOR_BUDGET && !resident->workload &&
                !resident_has_managed_budget(resident) && !worklist_is_forced(turn->drain) &&
                budget_can_never_spare(budget, 0, 1) && !resident->has_controller;
    if (resident->wait == WAIT_FOR_REPAIR)
        turn->stuck_for = 1 * SECONDS;
    else if (resident->wait == WAIT_IN_VAIN)
        turn->stuck_for = time_until_rollback(settings, report_patience(resident));
    else if (bare)
        turn->stuck_for = time_until_rollback(settings, NO_PROGRESS_FOR_AT_MOST);

    char line[MESSAGE_SIZE];
    report_wait(turn->drain, resident, now, line, sizeof(line));
    turn_add_obstacle(turn,
                      resident->wait == WAIT_FOR_JOB                                            ? "job"
                      : resident->wait == WAIT_FOR_REPLICA || resident->wait == WAIT_FOR_REPAIR ? "replica"
                                                                                                : "budget",
                      bare || resident->wait >= WAIT_IN_VAIN ? CANNOT_FINISH : MAY_FINISH, "%s", line);
}

static void note_downtime(Turn *turn, const Resident *resident)
{
    const Workload *workload = resident->workload;
    if (!resident->has_controller)
        turn_add_obstacle(turn, "downtime", MAY_FINISH, "pod %s/%s has no controller, and will not come back",
                          resident->namespace, resident->name);
    if (!workload || sparing_surges(turn->drain, resident))
        return;
    CLEANUP(free)
    char *name = xasprintf("%s %s/%s", workload->kind_name, resident->namespace, workload->name);
    if (workload_size(workload) == 1)
        turn_add_obstacle(turn, "downtime", MAY_FINISH, "%s has a single replica, which will be down", name);
    else if (workload->outlook.known && resident->ready && resident->group == GROUP_DOWNTIME &&
             !workload->outlook.elsewhere[PROSPECT_READY])
        turn_note_downtime(turn, name);
}

static void judge_turn(Drains *drains, Turn *turn)
{
    Worklist *worklist = turn->drain;
    Usec now = drains->forecast->now, ignored = NEVER;
    end_survey(drains, turn);
    rules_judge(worklist, (Instant){1, now}, &ignored);
    if (worklist->cluster.wanted[INQUIRY_NODES]) {
        add_nodes(drains->forecast, worklist);
        rules_judge(worklist, (Instant){1, now}, &ignored);
    }

    FOR_EACH (resident, worklist->pods, worklist->count) {
        if (resident->wait > WAIT_FOR_SURVEY && resident->wait != WAIT_FOR_SURGE)
            note_wait(turn, resident, now);
        if (resident->state != POD_DUE || resident->wait == WAIT_FOR_JOB)
            continue;
        CLEANUP(free) char *name = xasprintf("%s/%s", resident->namespace, resident->name);
        strlist_add(&turn->pods, name);
        occupancy_add_eviction(&drains->occupancy, worklist, resident);
        if (resident->home && resident->running && resident->wait < WAIT_IN_VAIN)
            note_downtime(turn, resident);
    }
}

void drains_judge(Drains *drains)
{
    FOR_EACH (turn, drains->forecast->turns, drains->forecast->count) {
        if (turn->drain)
            judge_turn(drains, turn);
        turn_drop_drain(turn);
    }
}

void drains_clear(Drains *drains)
{
    index_clear(&drains->turns);
    index_clear(&drains->workloads);
    FOR_EACH (known, drains->replicas, drains->replica_count)
        replica_clear(&known->replica);
    free(drains->replicas);
    occupancy_clear(&drains->occupancy);
}
