#include "drain/plan.h"

#include "base/array.h"
#include "base/log.h"
#include "base/text.h"
#include "records/keys.h"

DrainPlan plan_new(const Settings *settings, const char *own_pod_uid)
{
    const StrList *waited_for = &settings->drain_wait_selectors;
    Error err;
    DrainPlan plan = {.settings = settings,
                      .own_pod_uid = id_from(own_pod_uid),
                      .waited_for = xcalloc(waited_for->count + 1, sizeof(Selector)),
                      .terms.needed_since = NEVER};
    ASSERT(!settings->drain_pod_selector ||
           selector_parse(settings->drain_pod_selector, &plan.drained, &err) >= 0);
    for (size_t i = 0; i < waited_for->count; i++)
        ASSERT(selector_parse(waited_for->items[i], &plan.waited_for[i], &err) >= 0);
    return plan;
}

static void planned_pod_clear(PlannedPod *planned)
{
    free(planned->namespace);
    free(planned->name);
    free(planned->daemonset);
    free(planned->refusal);
    free(planned->finalizers);
    strmap_clear(&planned->labels);
    strlist_clear(&planned->claims);
    free(planned->version);
    constraints_clear(&planned->constraints);
    resources_clear(&planned->requests);
}

void plan_clear(DrainPlan *plan)
{
    FOR_EACH (planned, plan->pods, plan->count)
        planned_pod_clear(planned);
    free(plan->pods);
    strmap_clear(&plan->daemonsets);
    FOR_EACH (owner, plan->late_owners, plan->late_owner_count)
        free(owner->key);
    free(plan->late_owners);
    FOR_EACH (namespace, plan->namespaces, plan->namespace_count)
        namespace_free(*namespace);
    free(plan->namespaces);
    FOR_EACH (selector, plan->waited_for, plan->settings->drain_wait_selectors.count)
        selector_clear(selector);
    free(plan->waited_for);
    selector_clear(&plan->drained);
    drain_terms_clear(&plan->terms);
    cluster_clear(&plan->cluster);
}

void plan_outdate(DrainPlan *plan)
{
    FOR_EACH (namespace, plan->namespaces, plan->namespace_count)
        (*namespace)->outdated = true;
}

bool plan_set_terms(DrainPlan *plan, DrainTerms *terms)
{
    bool left = cluster_set_holders(&plan->cluster, TAKE(terms->others), terms->other_count);
    if (left)
        plan_outdate(plan);
    terms->other_count = 0;
    drain_terms_clear(&plan->terms);
    plan->terms = *terms;
    *terms = (DrainTerms){0};
    return left;
}

void plan_note_broken(DrainPlan *plan, Digest replica)
{
    cluster_note_broken(&plan->cluster, replica, plan->terms.cycle);
    FOR_EACH (place, plan->broken, BROKEN_REPLICAS_MAX)
        if (!*place || *place == replica) {
            *place = replica;
            return;
        }
}

PlannedPod *plan_find(const DrainPlan *plan, const char *uid)
{
    FOR_EACH (planned, plan->pods, plan->count)
        if (streq(planned->uid.text, uid))
            return planned;
    return NULL;
}

static void remove_pod(DrainPlan *plan, PlannedPod *planned)
{
    plan->progress += !planned->late;
    planned_pod_clear(planned);
    *planned = plan->pods[--plan->count];
}

void plan_pod_gone(DrainPlan *plan, const char *uid)
{
    PlannedPod *planned = plan_find(plan, uid);
    if (planned && plan->listing) {
        /* The list may be older than this event, and must not bring the pod back. */
        planned->state = POD_STAYS;
        planned->finished = true;
        free(TAKE(planned->daemonset));
    } else if (planned) {
        remove_pod(plan, planned);
    }
}

void plan_begin_list(DrainPlan *plan)
{
    plan->list_number++;
    plan->listing = true;
}

void plan_end_list(DrainPlan *plan)
{
    plan->listed = true;
    plan->listing = false;
    for (size_t i = plan->count; i-- > 0;)
        if (plan->pods[i].listed_in != plan->list_number)
            remove_pod(plan, &plan->pods[i]);
}

static LateOwner *late_owner_of(DrainPlan *plan, const Pod *pod, Usec now)
{
    CLEANUP(free)
    char *key = xasprintf("%s/%s", pod->namespace, pod->controller_uid ? pod->controller_uid : pod->name);
    FOR_EACH (owner, plan->late_owners, plan->late_owner_count)
        if (streq(owner->key, key))
            return owner;
    if (plan->late_owner_count == PLAN_PODS_MAX)
        return NULL;
    return ARRAY_APPEND(plan->late_owners, plan->late_owner_count,
                        (LateOwner){.key = TAKE(key), .first_at = now});
}

/* A pod that tolerates the cordon may be put straight back, and evicting it for ever would help nobody. Pods
 * that the scheduler placed just as the cordon came all arrive at once, which tells the two apart. */
static void pace_late_arrival(DrainPlan *plan, PlannedPod *planned, const Pod *pod, Usec now)
{
    LateOwner *owner = late_owner_of(plan, pod, now);
    int earlier = owner ? owner->arrivals++ : 0;
    planned->retry_at = now + usec_min(earlier, LATE_ARRIVALS_MAX) * LATE_PACE;
    if (earlier < LATE_ARRIVALS_MAX || now < owner->first_at + LATE_BURST)
        return;
    log_info("leaving pod %s/%s on the node: its owner keeps putting it back in spite of the cordon",
             pod->namespace, pod->name);
    planned->state = POD_STAYS;
}

static bool belongs_to_node(const DrainPlan *plan, const Pod *pod)
{
    const Settings *settings = plan->settings;
    bool own_daemonset = pod_is_of_daemonset(pod, settings->ds_namespace, settings->ds_name);
    /* It has come to stop this drain, and may have no other node to run on. */
    bool uninstalls =
        json_member(pod->labels, KEY_UNINSTALL_HOOK) && streq(pod->namespace, settings->ds_namespace);
    return pod->mirror || streq(pod->uid, plan->own_pod_uid.text) || (own_daemonset && !pod->finished) ||
           uninstalls;
}

static PodState first_state(const DrainPlan *plan, const PlannedPod *planned, const Pod *pod)
{
    if (belongs_to_node(plan, pod) || plan->settings->skip_drain ||
        !selector_matches(&plan->drained, &planned->labels))
        return POD_STAYS;
    if (pod->daemonset && !pod->finished) {
        CLEANUP(free) char *key = xasprintf("%s/%s", pod->namespace, pod->daemonset);
        if (!strmap_has(&plan->daemonsets, key))
            return POD_UNSURE;
        if (strmap_get(&plan->daemonsets, key))
            return POD_STAYS;
    }
    return POD_DUE;
}

Namespace *plan_find_namespace(const DrainPlan *plan, const char *name)
{
    FOR_EACH (namespace, plan->namespaces, plan->namespace_count)
        if (streq((*namespace)->name, name))
            return *namespace;
    return NULL;
}

static Namespace *home_of(DrainPlan *plan, const Pod *pod)
{
    Namespace *known = plan_find_namespace(plan, pod->namespace);
    if (known)
        return known;
    Namespace *namespace = xcalloc(1, sizeof(*namespace));
    namespace->name = xstrdup(pod->namespace);
    return *ARRAY_APPEND(plan->namespaces, plan->namespace_count, namespace);
}

/* A second pod can start elsewhere with any of these, and with a claim that turns out to be shared. */
static bool has_portable_volumes(const Pod *pod)
{
    static const char *const PORTABLE[] = {"name",
                                           "configMap",
                                           "secret",
                                           "projected",
                                           "downwardAPI",
                                           "emptyDir",
                                           "ephemeral",
                                           "hostPath",
                                           "image",
                                           "csi",
                                           "nfs",
                                           "cephfs",
                                           "persistentVolumeClaim"};
    const cJSON *volume, *source;
    cJSON_ArrayForEach (volume, json_member(pod->spec, "volumes"))
        cJSON_ArrayForEach (source, volume)
            if (!source->string || text_index(PORTABLE, ARRAY_SIZE(PORTABLE), source->string) < 0)
                return false;
    return true;
}

static void join_workload(DrainPlan *plan, PlannedPod *planned, const Pod *pod)
{
    Namespace *home = home_of(plan, pod);
    planned->workload =
        namespace_find_workload(home, pod->workload_kind, pod->workload_kind_name, pod->workload);
    if (!planned->workload && home->workload_count < PLAN_PODS_MAX)
        planned->workload = namespace_add_workload(home, pod);
}

/* Has the pod wait for a survey of its budgets and its workload. */
static void protect(DrainPlan *plan, PlannedPod *planned, const Pod *pod)
{
    planned->home = home_of(plan, pod);
    planned->arrival = ++planned->home->arrivals;
    planned->number = ++plan->arrivals;
    planned->group = GROUP_REPLACED_FIRST;
    planned->claims = pod_claims(pod);
    planned->has_controller = pod->controller_uid;
    planned->has_operator = pod->has_operator;
    if (!planned->workload)
        return;
    const Constraints *constraints = &planned->constraints;
    planned->constraints = constraints_decode(pod->spec, pod->namespace);
    planned->requests = resources_requested(pod->spec);
    planned->pinned = constraints_name(constraints, plan->settings->node_id, plan_hostname(plan));
    /* The new pod of one that ignores the cordon may land here again. */
    planned->can_surge = plan->settings->surge_single_replicas && pod->workload_kind == WORKLOAD_DEPLOYMENT &&
                         !planned->late && has_portable_volumes(pod) && !constraints->ignores_cordon &&
                         !constraints->needs_company;
}

static bool has_same_labels(const PlannedPod *planned, const Pod *pod)
{
    FOR_EACH (label, planned->labels.pairs, planned->labels.count)
        if (!streq(label->value, cJSON_GetStringValue(json_member(pod->labels, label->key))))
            return false;
    return planned->labels.count == (size_t)cJSON_GetArraySize(pod->labels);
}

/* An operator may lift a budget by changing the label that it selects. */
static void update_labels(DrainPlan *plan, PlannedPod *planned, const Pod *pod)
{
    strmap_clear(&planned->labels);
    planned->labels = json_strmap(pod->labels);
    planned->job = false;
    FOR_EACH (selector, plan->waited_for, plan->settings->drain_wait_selectors.count)
        planned->job |=
            !pod->daemonset && !belongs_to_node(plan, pod) && selector_matches(selector, &planned->labels);
    if (planned->home)
        planned->home->outdated = true;
}

static void update_status(PlannedPod *planned, const Pod *pod)
{
    char finalizers[300] = "";
    const cJSON *finalizer;
    cJSON_ArrayForEach (finalizer, pod->finalizers)
        if (pod->deletion_time && cJSON_IsString(finalizer))
            TEXT_LIST_ADD(finalizers, finalizer->valuestring);
    str_replace(&planned->finalizers, finalizers[0] ? finalizers : NULL);
    planned->deletion_time = usec_max(planned->deletion_time, pod->deletion_time);
    planned->start = start_of(pod);
    planned->finished |= pod->finished;
    planned->running = !pod->pending && !planned->finished && !planned->deletion_time;
    planned->ready = planned->running && pod->ready;
    str_replace(&planned->version, planned->ready ? NULL : pod->version);
}

/* Only a whole list removes the pods that have gone, and no list is whole while they fill the plan. So
 * forget a pod that this list has not shown yet. If it still exists, the list will bring it back. */
static bool make_room(DrainPlan *plan)
{
    FOR_EACH (planned, plan->pods, plan->listing ? plan->count : 0)
        if (planned->listed_in != plan->list_number) {
            remove_pod(plan, planned);
            plan->listed = false;
            return true;
        }
    return false;
}

bool plan_saw_pod(DrainPlan *plan, const Pod *pod, Usec now)
{
    PlannedPod *planned = plan_find(plan, pod->uid);
    if (!planned) {
        Id uid = id_from(pod->uid);
        if (!uid.text[0] || (plan->count == PLAN_PODS_MAX && !make_room(plan)))
            return false;
        planned = ARRAY_APPEND(plan->pods, plan->count,
                               (PlannedPod){.namespace = xstrdup(pod->namespace),
                                            .name = xstrdup(pod->name),
                                            .daemonset = xstrdup(pod->daemonset),
                                            .uid = uid,
                                            .group = GROUP_REPLICATED,
                                            .late = plan->listed});
        update_labels(plan, planned, pod);
        planned->state = first_state(plan, planned, pod);
        if (planned->state == POD_DUE && !pod->finished && pod->workload_kind && pod->restarts_always)
            join_workload(plan, planned, pod);
        if (planned->late && planned->state == POD_DUE)
            pace_late_arrival(plan, planned, pod, now);
        if (planned->state == POD_DUE && !pod->finished)
            protect(plan, planned, pod);
    } else if (planned->daemonset && !pod->daemonset && planned->state == POD_STAYS) {
        /* Its DaemonSet has let go of it. */
        free(TAKE(planned->daemonset));
        planned->state = first_state(plan, planned, pod);
    }
    planned->listed_in = plan->list_number;
    if (!has_same_labels(planned, pod))
        update_labels(plan, planned, pod);
    update_status(planned, pod);

    /* It is on its way out, as in a namespace that is being deleted, where evictions are refused. */
    if (planned->state == POD_DUE && planned->refusal && planned->deletion_time)
        plan_evicted(plan, planned, planned->retry_at);
    return true;
}

Usec plan_given_up_at(const DrainPlan *plan, const PlannedPod *planned)
{
    int seconds = plan->settings->skip_wait_for_delete_timeout;
    return seconds > 0 && planned->deletion_time
               ? drain_timeout_end(&plan->terms, planned->deletion_time, (seconds + (Usec)1) * SECONDS)
               : NEVER;
}

void plan_saw_daemonset(DrainPlan *plan, const PlannedPod *planned, bool exists)
{
    CLEANUP(free) char *key = xasprintf("%s/%s", planned->namespace, planned->daemonset);
    strmap_set(&plan->daemonsets, key, exists ? "exists" : NULL);
    FOR_EACH (other, plan->pods, plan->count)
        if (other->state == POD_UNSURE && streq(other->namespace, planned->namespace) &&
            streq(other->daemonset, planned->daemonset)) {
            other->state = exists ? POD_STAYS : POD_DUE;
            free(TAKE(other->refusal));
        }
}

void plan_evicted(DrainPlan *plan, PlannedPod *planned, Usec now)
{
    plan->progress += !planned->late;
    planned->state = POD_EVICTED;
    planned->evicted_at = now;
    free(TAKE(planned->refusal));
}

void plan_refused(PlannedPod *planned, const char *cause, Usec retry_at)
{
    str_replace(&planned->refusal, cause);
    planned->refusals++;
    planned->retry_at = retry_at;
}

bool plan_is_sure(const DrainPlan *plan)
{
    FOR_EACH (planned, plan->pods, plan->count)
        if ((planned->state == POD_UNSURE && !planned->refusal) ||
            (planned->wait == WAIT_FOR_SURVEY && !planned_survey_problem(plan, planned)))
            return false;
    return plan->listed;
}

bool plan_holds_volume_of(const DrainPlan *plan, const char *namespace, const StrList *claims,
                          const PlannedPod *except)
{
    FOR_EACH (claim, claims->items, claims->count) {
        bool exclusive = claims_are_among(&plan->cluster.exclusive_claims, namespace, &(StrList){claim, 1});
        FOR_EACH (planned, plan->pods, exclusive ? plan->count : 0)
            if (planned != except && planned->state == POD_DUE && !planned->finished &&
                streq(planned->namespace, namespace) && strlist_has(&planned->claims, *claim))
                return true;
    }
    return false;
}

bool planned_is_in_the_way(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now)
{
    return (planned->state != POD_STAYS || planned->wait == WAIT_FOR_JOB) &&
           cluster_now < plan_given_up_at(plan, planned);
}

bool planned_is_stuck(const PlannedPod *planned, Usec cluster_now)
{
    return planned->deletion_time && cluster_now >= planned->deletion_time + STUCK_AFTER;
}

bool planned_is_pinned(const PlannedPod *planned)
{
    return planned->pinned || (planned->workload && planned->workload->spec.names_node);
}

bool planned_may_find_a_node(const DrainPlan *plan, const PlannedPod *planned)
{
    const Cluster *cluster = &plan->cluster;
    return cluster->has_autoscaler || planned->number == 0 ||
           planned->number > cluster->covered[INQUIRY_NODES];
}

bool planned_can_move(const DrainPlan *plan, const PlannedPod *planned)
{
    return !planned_is_pinned(planned) && (planned->has_other_node || planned_may_find_a_node(plan, planned));
}

bool planned_has_managed_budget(const PlannedPod *planned)
{
    return planned->budgets[0] && (planned->budgets[0]->managed || planned->has_operator);
}

const char *planned_survey_problem(const DrainPlan *plan, const PlannedPod *planned)
{
    return planned->home->problem ? planned->home->problem : plan->cluster.problem;
}
