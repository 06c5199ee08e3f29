#include "drain/worklist.h"

#include "base/array.h"
#include "base/log.h"
#include "base/text.h"
#include "records/keys.h"
#include "records/tools.h"

Worklist worklist_new(const Settings *settings, const char *own_pod_uid)
{
    const StrList *waited_for = &settings->drain_wait_selectors;
    Error err;
    Worklist worklist = {.settings = settings,
                         .own_pod_uid = id_from(own_pod_uid),
                         .waited_for = xcalloc(waited_for->count + 1, sizeof(Selector)),
                         .terms.needed_since = NEVER};
    ASSERT(!settings->drain_pod_selector ||
           selector_parse(settings->drain_pod_selector, &worklist.drained, &err) >= 0);
    for (size_t i = 0; i < waited_for->count; i++)
        ASSERT(selector_parse(waited_for->items[i], &worklist.waited_for[i], &err) >= 0);
    return worklist;
}

static void resident_pod_clear(Resident *resident)
{
    free(resident->namespace);
    free(resident->name);
    free(resident->daemonset);
    free(resident->refusal);
    free(resident->finalizers);
    strmap_clear(&resident->labels);
    strlist_clear(&resident->claims);
    free(resident->version);
    constraints_clear(&resident->constraints);
    resources_clear(&resident->requests);
}

void worklist_clear(Worklist *worklist)
{
    FOR_EACH (resident, worklist->pods, worklist->count)
        resident_pod_clear(resident);
    free(worklist->pods);
    strmap_clear(&worklist->daemonsets);
    FOR_EACH (owner, worklist->late_owners, worklist->late_owner_count)
        free(owner->key);
    free(worklist->late_owners);
    FOR_EACH (namespace, worklist->namespaces, worklist->namespace_count)
        namespace_free(*namespace);
    free(worklist->namespaces);
    FOR_EACH (selector, worklist->waited_for, worklist->settings->drain_wait_selectors.count)
        selector_clear(selector);
    free(worklist->waited_for);
    selector_clear(&worklist->drained);
    drain_terms_clear(&worklist->terms);
    cluster_clear(&worklist->cluster);
}

void worklist_outdate(Worklist *worklist)
{
    FOR_EACH (namespace, worklist->namespaces, worklist->namespace_count)
        (*namespace)->outdated = true;
}

bool worklist_set_terms(Worklist *worklist, DrainTerms *terms)
{
    bool left = cluster_set_holders(&worklist->cluster, TAKE(terms->others), terms->other_count);
    if (left)
        worklist_outdate(worklist);
    terms->other_count = 0;
    drain_terms_clear(&worklist->terms);
    worklist->terms = *terms;
    *terms = (DrainTerms){0};
    return left;
}

void worklist_note_broken(Worklist *worklist, Digest replica)
{
    cluster_note_broken(&worklist->cluster, replica, worklist->terms.cycle);
    FOR_EACH (place, worklist->broken, BROKEN_REPLICAS_MAX)
        if (!*place || *place == replica) {
            *place = replica;
            return;
        }
}

Resident *worklist_find(const Worklist *worklist, const char *uid)
{
    FOR_EACH (resident, worklist->pods, worklist->count)
        if (streq(resident->uid.text, uid))
            return resident;
    return NULL;
}

static void remove_pod(Worklist *worklist, Resident *resident)
{
    worklist->progress += !resident->late;
    resident_pod_clear(resident);
    *resident = worklist->pods[--worklist->count];
}

void worklist_pod_gone(Worklist *worklist, const char *uid)
{
    Resident *resident = worklist_find(worklist, uid);
    if (resident && worklist->listing) {
        /* The list may be older than this event, and must not bring the pod back. */
        resident->state = POD_STAYS;
        resident->finished = true;
        free(TAKE(resident->daemonset));
    } else if (resident) {
        remove_pod(worklist, resident);
    }
}

void worklist_begin_list(Worklist *worklist)
{
    worklist->list_number++;
    worklist->listing = true;
}

void worklist_end_list(Worklist *worklist)
{
    worklist->listed = true;
    worklist->listing = false;
    for (size_t i = worklist->count; i-- > 0;)
        if (worklist->pods[i].listed_in != worklist->list_number)
            remove_pod(worklist, &worklist->pods[i]);
}

static LateOwner *late_owner_of(Worklist *worklist, const Pod *pod, Usec now)
{
    CLEANUP(free)
    char *key = xasprintf("%s/%s", pod->namespace, pod->controller_uid ? pod->controller_uid : pod->name);
    FOR_EACH (owner, worklist->late_owners, worklist->late_owner_count)
        if (streq(owner->key, key))
            return owner;
    if (worklist->late_owner_count == WORKLIST_PODS_MAX)
        return NULL;
    return ARRAY_APPEND(worklist->late_owners, worklist->late_owner_count,
                        (LateOwner){.key = TAKE(key), .first_at = now});
}

/* A pod that tolerates the cordon may be put straight back, and evicting it for ever would help nobody. Pods
 * that the scheduler placed just as the cordon came all arrive at once, which tells the two apart. */
static void pace_late_arrival(Worklist *worklist, Resident *resident, const Pod *pod, Usec now)
{
    LateOwner *owner = late_owner_of(worklist, pod, now);
    int earlier = owner ? owner->arrivals++ : 0;
    resident->retry_at = now + usec_min(earlier, LATE_ARRIVALS_MAX) * LATE_PACE;
    if (earlier < LATE_ARRIVALS_MAX || now < owner->first_at + LATE_BURST)
        return;
    log_info("leaving pod %s/%s on the node: its owner keeps putting it back in spite of the cordon",
             pod->namespace, pod->name);
    resident->state = POD_STAYS;
}

static bool belongs_to_node(const Worklist *worklist, const Pod *pod)
{
    const Settings *settings = worklist->settings;
    bool own_daemonset = pod_is_of_daemonset(pod, settings->ds_namespace, settings->ds_name);
    /* It has come to stop this drain, and may have no other node to run on. */
    bool uninstalls =
        json_member(pod->labels, KEY_UNINSTALL_HOOK) && streq(pod->namespace, settings->ds_namespace);
    return pod->mirror || streq(pod->uid, worklist->own_pod_uid.text) || (own_daemonset && !pod->finished) ||
           uninstalls;
}

static PodState first_state(const Worklist *worklist, const Resident *resident, const Pod *pod)
{
    if (belongs_to_node(worklist, pod) || (resident->of_tool && !pod->finished) ||
        worklist->settings->skip_drain || !selector_matches(&worklist->drained, &resident->labels))
        return POD_STAYS;
    if (pod->daemonset && !pod->finished) {
        CLEANUP(free) char *key = xasprintf("%s/%s", pod->namespace, pod->daemonset);
        if (!strmap_has(&worklist->daemonsets, key))
            return POD_UNSURE;
        if (strmap_get(&worklist->daemonsets, key))
            return POD_STAYS;
    }
    return POD_DUE;
}

Namespace *worklist_find_namespace(const Worklist *worklist, const char *name)
{
    FOR_EACH (namespace, worklist->namespaces, worklist->namespace_count)
        if (streq((*namespace)->name, name))
            return *namespace;
    return NULL;
}

static Namespace *home_of(Worklist *worklist, const Pod *pod)
{
    Namespace *known = worklist_find_namespace(worklist, pod->namespace);
    if (known)
        return known;
    Namespace *namespace = xcalloc(1, sizeof(*namespace));
    namespace->name = xstrdup(pod->namespace);
    return *ARRAY_APPEND(worklist->namespaces, worklist->namespace_count, namespace);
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

static void join_workload(Worklist *worklist, Resident *resident, const Pod *pod)
{
    Namespace *home = home_of(worklist, pod);
    resident->workload =
        namespace_find_workload(home, pod->workload_kind, pod->workload_kind_name, pod->workload);
    if (!resident->workload && home->workload_count < WORKLIST_PODS_MAX)
        resident->workload = namespace_add_workload(home, pod);
}

/* Has the pod wait for a survey of its budgets and its workload. */
static void protect(Worklist *worklist, Resident *resident, const Pod *pod)
{
    resident->home = home_of(worklist, pod);
    resident->arrival = ++resident->home->arrivals;
    resident->number = ++worklist->arrivals;
    resident->group = GROUP_REPLACED_FIRST;
    resident->claims = pod_claims(pod);
    resident->has_controller = pod->controller_uid;
    resident->has_operator = pod->has_operator;
    if (!resident->workload)
        return;
    const Constraints *constraints = &resident->constraints;
    resident->constraints = constraints_decode(pod->spec, pod->namespace);
    resident->requests = resources_requested(pod->spec);
    resident->pinned =
        constraints_name(constraints, worklist->settings->node_id, worklist_hostname(worklist));
    /* The new pod of one that ignores the cordon may land here again. */
    resident->can_surge = worklist->settings->surge_single_replicas &&
                          pod->workload_kind == WORKLOAD_DEPLOYMENT && !resident->late &&
                          has_portable_volumes(pod) && !constraints->ignores_cordon &&
                          !constraints->needs_company;
}

static bool has_same_labels(const Resident *resident, const Pod *pod)
{
    FOR_EACH (label, resident->labels.pairs, resident->labels.count)
        if (!streq(label->value, cJSON_GetStringValue(json_member(pod->labels, label->key))))
            return false;
    return resident->labels.count == (size_t)cJSON_GetArraySize(pod->labels);
}

/* An operator may lift a budget by changing the label that it selects. */
static void update_labels(Worklist *worklist, Resident *resident, const Pod *pod)
{
    strmap_clear(&resident->labels);
    resident->labels = json_strmap(pod->labels);
    resident->of_tool = strmap_has(&resident->labels, TOOL_POD_LABEL);
    resident->job = false;
    FOR_EACH (selector, worklist->waited_for, worklist->settings->drain_wait_selectors.count)
        resident->job |= !pod->daemonset && !belongs_to_node(worklist, pod) &&
                         selector_matches(selector, &resident->labels);
    if (resident->home)
        resident->home->outdated = true;
}

static void update_status(Resident *resident, const Pod *pod)
{
    char finalizers[300] = "";
    const cJSON *finalizer;
    cJSON_ArrayForEach (finalizer, pod->finalizers)
        if (pod->deletion_time && cJSON_IsString(finalizer))
            TEXT_LIST_ADD(finalizers, finalizer->valuestring);
    str_replace(&resident->finalizers, finalizers[0] ? finalizers : NULL);
    resident->deletion_time = usec_max(resident->deletion_time, pod->deletion_time);
    resident->start = start_of(pod);
    resident->finished |= pod->finished;
    resident->running = !pod->pending && !resident->finished && !resident->deletion_time;
    resident->ready = resident->running && pod->ready;
    str_replace(&resident->version, resident->ready ? NULL : pod->version);
}

/* Only a whole list removes the pods that have gone, and no list is whole while they fill the worklist. So
 * forget a pod that this list has not shown yet. If it still exists, the list will bring it back. */
static bool make_room(Worklist *worklist)
{
    if (!worklist->listing)
        return false;
    FOR_EACH (resident, worklist->pods, worklist->count)
        if (resident->listed_in != worklist->list_number) {
            remove_pod(worklist, resident);
            worklist->listed = false;
            return true;
        }
    return false;
}

/* Adds the pod if `resident` is NULL. Returns NULL if there is no room for it. */
static Resident *note_pod(Worklist *worklist, Resident *resident, const Pod *pod, Usec now)
{
    if (!resident) {
        Id uid = id_from(pod->uid);
        if (!uid.text[0] || (worklist->count == WORKLIST_PODS_MAX && !make_room(worklist)))
            return NULL;
        resident = ARRAY_APPEND(worklist->pods, worklist->count,
                                (Resident){.namespace = xstrdup(pod->namespace),
                                           .name = xstrdup(pod->name),
                                           .daemonset = xstrdup(pod->daemonset),
                                           .uid = uid,
                                           .group = GROUP_REPLICATED,
                                           .late = worklist->listed});
        update_labels(worklist, resident, pod);
        resident->state = first_state(worklist, resident, pod);
        if (resident->state == POD_DUE && !pod->finished && pod->workload_kind && pod->restarts_always)
            join_workload(worklist, resident, pod);
        if (resident->late && resident->state == POD_DUE)
            pace_late_arrival(worklist, resident, pod, now);
        if (resident->state == POD_DUE && !pod->finished)
            protect(worklist, resident, pod);
    } else if (resident->daemonset && !pod->daemonset && resident->state == POD_STAYS) {
        /* Its DaemonSet has let go of it. */
        free(TAKE(resident->daemonset));
        resident->state = first_state(worklist, resident, pod);
    }
    resident->listed_in = worklist->list_number;
    if (!has_same_labels(resident, pod))
        update_labels(worklist, resident, pod);
    update_status(resident, pod);

    /* It is on its way out, as in a namespace that is being deleted, where evictions are refused. */
    if (resident->state == POD_DUE && resident->refusal && resident->deletion_time)
        worklist_evicted(worklist, resident, resident->retry_at);
    return resident;
}

bool worklist_saw_pod(Worklist *worklist, const Pod *pod, Usec now)
{
    Resident *known = worklist_find(worklist, pod->uid);
    /* The list may be older than that change, and the watch would not tell of it again. */
    if (known && worklist->listing && known->changed_in == worklist->list_number)
        return true;
    return note_pod(worklist, known, pod, now) != NULL;
}

bool worklist_pod_changed(Worklist *worklist, const Pod *pod, Usec now)
{
    Resident *resident = note_pod(worklist, worklist_find(worklist, pod->uid), pod, now);
    if (resident)
        resident->changed_in = worklist->list_number;
    return resident != NULL;
}

Usec worklist_given_up_at(const Worklist *worklist, const Resident *resident)
{
    int seconds = worklist->settings->skip_wait_for_delete_timeout;
    return seconds > 0 && resident->deletion_time
               ? drain_timeout_end(&worklist->terms, resident->deletion_time, (seconds + (Usec)1) * SECONDS)
               : NEVER;
}

void worklist_saw_daemonset(Worklist *worklist, const Resident *resident, bool exists)
{
    CLEANUP(free) char *key = xasprintf("%s/%s", resident->namespace, resident->daemonset);
    strmap_set(&worklist->daemonsets, key, exists ? "exists" : NULL);
    FOR_EACH (other, worklist->pods, worklist->count)
        if (other->state == POD_UNSURE && streq(other->namespace, resident->namespace) &&
            streq(other->daemonset, resident->daemonset)) {
            other->state = exists ? POD_STAYS : POD_DUE;
            free(TAKE(other->refusal));
        }
}

void worklist_evicted(Worklist *worklist, Resident *resident, Usec now)
{
    worklist->progress += !resident->late;
    resident->state = POD_EVICTED;
    resident->evicted_at = now;
    free(TAKE(resident->refusal));
}

void worklist_refused(Resident *resident, const char *cause, Usec retry_at)
{
    str_replace(&resident->refusal, cause);
    resident->refusals++;
    resident->retry_at = retry_at;
}

bool worklist_is_sure(const Worklist *worklist)
{
    FOR_EACH (resident, worklist->pods, worklist->count)
        if ((resident->state == POD_UNSURE && !resident->refusal) ||
            (resident->wait == WAIT_FOR_SURVEY && !resident_survey_problem(worklist, resident)))
            return false;
    return worklist->listed;
}

bool worklist_holds_volume_of(const Worklist *worklist, const char *namespace, const StrList *claims,
                              const Resident *except)
{
    FOR_EACH (claim, claims->items, claims->count) {
        if (!claims_are_among(&worklist->cluster.exclusive_claims, namespace, &(StrList){claim, 1}))
            continue;
        FOR_EACH (resident, worklist->pods, worklist->count)
            if (resident != except && resident->state == POD_DUE && !resident->finished &&
                streq(resident->namespace, namespace) && strlist_has(&resident->claims, *claim))
                return true;
    }
    return false;
}

bool resident_is_in_the_way(const Worklist *worklist, const Resident *resident, Usec cluster_now)
{
    return (resident->state != POD_STAYS || resident->wait == WAIT_FOR_JOB) &&
           cluster_now < worklist_given_up_at(worklist, resident);
}

bool resident_is_stuck(const Resident *resident, Usec cluster_now)
{
    return resident->deletion_time && cluster_now >= resident->deletion_time + STUCK_AFTER;
}

bool resident_is_pinned(const Resident *resident)
{
    return resident->pinned || (resident->workload && resident->workload->spec.names_node);
}

bool resident_may_find_a_node(const Worklist *worklist, const Resident *resident)
{
    const Cluster *cluster = &worklist->cluster;
    return cluster->has_autoscaler || resident->number == 0 ||
           resident->number > cluster->covered[INQUIRY_NODES];
}

bool resident_can_move(const Worklist *worklist, const Resident *resident)
{
    return !resident_is_pinned(resident) &&
           (resident->has_other_node || resident_may_find_a_node(worklist, resident));
}

bool resident_has_managed_budget(const Resident *resident)
{
    return resident->budgets[0] && (resident->budgets[0]->managed || resident->has_operator);
}

const char *resident_survey_problem(const Worklist *worklist, const Resident *resident)
{
    return resident->home->problem ? resident->home->problem : worklist->cluster.problem;
}
