#include "drain/plan.h"

#include "base/log.h"
#include "base/text.h"
#include "records/keys.h"

#define LATE_ARRIVALS_MAX 3
#define LATE_PACE (1 * SECONDS)
#define LATE_BURST (5 * SECONDS)
#define SLOW_AFTER (10 * SECONDS)

static void planned_pod_clear(PlannedPod *planned)
{
    free(planned->namespace);
    free(planned->name);
    free(planned->daemonset);
    free(planned->refusal);
}

void plan_clear(Plan *plan)
{
    FOR_EACH (planned, plan->pods, plan->count)
        planned_pod_clear(planned);
    free(plan->pods);
    strmap_clear(&plan->daemonsets);
    FOR_EACH (owner, plan->late_owners, plan->late_owner_count)
        free(owner->key);
    free(plan->late_owners);
}

PlannedPod *plan_find(const Plan *plan, const char *uid)
{
    FOR_EACH (planned, plan->pods, plan->count)
        if (streq(planned->uid.text, uid))
            return planned;
    return NULL;
}

static void remove_pod(Plan *plan, PlannedPod *planned)
{
    plan->progress += !planned->late;
    planned_pod_clear(planned);
    *planned = plan->pods[--plan->count];
}

void plan_pod_gone(Plan *plan, const char *uid)
{
    PlannedPod *planned = plan_find(plan, uid);
    if (planned && plan->listing) {
        /* The list may be older than this event, and must not bring the pod back. */
        planned->state = POD_STAYS;
        free(TAKE(planned->daemonset));
    } else if (planned) {
        remove_pod(plan, planned);
    }
}

void plan_begin_list(Plan *plan)
{
    plan->list_number++;
    plan->listing = true;
}

void plan_end_list(Plan *plan)
{
    plan->listed = true;
    plan->listing = false;
    for (size_t i = plan->count; i-- > 0;)
        if (plan->pods[i].listed_in != plan->list_number)
            remove_pod(plan, &plan->pods[i]);
}

static LateOwner *late_owner_of(Plan *plan, const Pod *pod, Usec now)
{
    CLEANUP(free)
    char *key = xasprintf("%s/%s", pod->namespace, pod->controller_uid ? pod->controller_uid : pod->name);
    FOR_EACH (owner, plan->late_owners, plan->late_owner_count)
        if (streq(owner->key, key))
            return owner;
    if (plan->late_owner_count == PLAN_PODS_MAX)
        return NULL;
    plan->late_owners =
        xreallocarray(plan->late_owners, plan->late_owner_count + 1, sizeof(*plan->late_owners));
    plan->late_owners[plan->late_owner_count] = (LateOwner){.key = TAKE(key), .first_at = now};
    return &plan->late_owners[plan->late_owner_count++];
}

/* A pod that tolerates the cordon may be put straight back, and evicting it for ever would help nobody. Pods
 * that the scheduler placed just as the cordon came all arrive at once, which tells the two apart. */
static void pace_late_arrival(Plan *plan, PlannedPod *planned, const Pod *pod, Usec now)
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

static PodState first_state(const Plan *plan, const Pod *pod)
{
    const Settings *settings = plan->settings;
    bool own_daemonset = pod_is_of_daemonset(pod, settings->ds_namespace, settings->ds_name);
    if (pod->mirror || streq(pod->uid, plan->own_pod_uid.text) || (own_daemonset && !pod->finished))
        return POD_STAYS;

    /* It has come to stop this drain, and may have no other node to run on. */
    if (json_member(pod->labels, KEY_UNINSTALL_HOOK) && streq(pod->namespace, settings->ds_namespace))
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

/* Only a whole list removes the pods that have gone, and no list is whole while they fill the plan. So
 * forget a pod that this list has not shown yet. If it still exists, the list will bring it back. */
static bool make_room(Plan *plan)
{
    FOR_EACH (planned, plan->pods, plan->listing ? plan->count : 0)
        if (planned->listed_in != plan->list_number) {
            remove_pod(plan, planned);
            plan->listed = false;
            return true;
        }
    return false;
}

bool plan_saw_pod(Plan *plan, const Pod *pod, Usec now)
{
    PlannedPod *planned = plan_find(plan, pod->uid);
    if (!planned) {
        Id uid = id_from(pod->uid);
        if (!uid.text[0] || (plan->count == PLAN_PODS_MAX && !make_room(plan)))
            return false;
        /* Doubles at each power of two. */
        if ((plan->count & (plan->count - 1)) == 0)
            plan->pods = xreallocarray(plan->pods, 2 * plan->count + 1, sizeof(*plan->pods));
        planned = &plan->pods[plan->count++];
        *planned = (PlannedPod){.namespace = xstrdup(pod->namespace),
                                .name = xstrdup(pod->name),
                                .daemonset = xstrdup(pod->daemonset),
                                .uid = uid,
                                .late = plan->listed,
                                .state = first_state(plan, pod)};
        if (planned->late && planned->state == POD_DUE)
            pace_late_arrival(plan, planned, pod, now);
    } else if (planned->daemonset && !pod->daemonset && planned->state == POD_STAYS) {
        /* Its DaemonSet has let go of it. */
        free(TAKE(planned->daemonset));
        planned->state = first_state(plan, pod);
    }
    planned->listed_in = plan->list_number;
    planned->deletion_time = usec_max(planned->deletion_time, pod->deletion_time);

    /* It is on its way out, as in a namespace that is being deleted, where evictions are refused. */
    if (planned->state == POD_DUE && planned->refusal && planned->deletion_time)
        plan_evicted(plan, planned, planned->retry_at);
    return true;
}

/* When --skip-wait-for-delete-timeout gives up on it, in cluster time. */
static Usec given_up_at(const Plan *plan, const PlannedPod *planned)
{
    int seconds = plan->settings->skip_wait_for_delete_timeout;
    return seconds > 0 && planned->deletion_time ? planned->deletion_time + (seconds + (Usec)1) * SECONDS
                                                 : NEVER;
}

static bool is_in_the_way(const Plan *plan, const PlannedPod *planned, Usec cluster_now)
{
    return planned->state != POD_STAYS && cluster_now < given_up_at(plan, planned);
}

PlannedPod *plan_next(Plan *plan, Instant now, bool evicting, Usec *wake_at)
{
    FOR_EACH (planned, plan->pods, plan->count) {
        bool wanted = planned->state == POD_UNSURE ||
                      (planned->state == POD_DUE && evicting && is_in_the_way(plan, planned, now.cluster));
        if (!wanted || planned->in_flight)
            continue;
        if (planned->retry_at <= now.local)
            return planned;
        *wake_at = usec_min(*wake_at, planned->retry_at);
    }
    return NULL;
}

void plan_saw_daemonset(Plan *plan, const PlannedPod *planned, bool exists)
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

void plan_evicted(Plan *plan, PlannedPod *planned, Usec now)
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

bool plan_is_sure(const Plan *plan)
{
    FOR_EACH (planned, plan->pods, plan->count)
        if (planned->state == POD_UNSURE && !planned->refusal)
            return false;
    return plan->listed;
}

/* A refusal is the most worth telling, and a pod that has been named stays named. */
static int rank(const Plan *plan, const PlannedPod *planned)
{
    return 4 * (planned->refusal != NULL) + 2 * (planned->state == POD_EVICTED) +
           id_equal(&planned->uid, &plan->culprit);
}

DrainReport plan_report(Plan *plan, Instant now, Usec *wake_at)
{
    const PlannedPod *culprit = NULL;
    FOR_EACH (planned, plan->pods, plan->listed ? plan->count : 0) {
        if (!is_in_the_way(plan, planned, now.cluster))
            continue;
        if (given_up_at(plan, planned) != NEVER)
            *wake_at = usec_min(*wake_at, given_up_at(plan, planned) - now.cluster + now.local);
        if (!culprit || rank(plan, planned) > rank(plan, culprit))
            culprit = planned;
    }

    DrainReport report = {.empty = plan->listed && !culprit, .progress = plan->progress};
    if (!culprit)
        return report;
    plan->culprit = culprit->uid;
    report.refused = report.slow = culprit->refusal;
    if (!culprit->refusal && culprit->state == POD_EVICTED) {
        report.slow = now.local >= culprit->evicted_at + SLOW_AFTER;
        *wake_at = usec_min(*wake_at, report.slow ? NEVER : culprit->evicted_at + SLOW_AFTER);
    }
    const char *cause = culprit->state == POD_EVICTED ? "it has been evicted and has yet to stop"
                                                      : "it has yet to be evicted";
    TEXT_FORMAT(report.detail, "waiting for pod %s/%s: %s", culprit->namespace, culprit->name,
                culprit->refusal ? culprit->refusal : cause);
    return report;
}

void plan_describe(const Plan *plan, Usec cluster_now, char *line, size_t size)
{
    char names[400] = "";
    size_t count = 0;
    FOR_EACH (planned, plan->pods, plan->count)
        if (is_in_the_way(plan, planned, cluster_now))
            TEXT_FORMAT(names, "%s%s%s/%s", names, count++ ? ", " : "", planned->namespace, planned->name);
    text_format(line, size, "pods to evict (%zu): %s", count, names);
}
