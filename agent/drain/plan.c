#include "drain/plan.h"

#include "base/log.h"
#include "base/text.h"
#include "records/keys.h"

#define LATE_ARRIVALS_MAX 3
#define LATE_PACE (1 * SECONDS)
#define LATE_BURST (5 * SECONDS)
#define SLOW_AFTER (10 * SECONDS)

static void resident_clear(Resident *resident)
{
    free(resident->space);
    free(resident->name);
    free(resident->daemonset);
    free(resident->refusal);
}

void plan_clear(Plan *plan)
{
    FOR_EACH (resident, plan->residents, plan->count)
        resident_clear(resident);
    free(plan->residents);
    strmap_clear(&plan->daemonsets);
    FOR_EACH (owner, plan->late_owners, plan->late_owner_count)
        free(owner->key);
    free(plan->late_owners);
}

Resident *plan_find(const Plan *plan, const char *uid)
{
    FOR_EACH (resident, plan->residents, plan->count)
        if (streq(resident->uid.text, uid))
            return resident;
    return NULL;
}

static void remove_resident(Plan *plan, Resident *resident)
{
    plan->progress += !resident->late;
    resident_clear(resident);
    *resident = plan->residents[--plan->count];
}

void plan_pod_gone(Plan *plan, const char *uid)
{
    Resident *resident = plan_find(plan, uid);
    if (resident && plan->listing) {
        /* The list may be older than this news, and must not bring the pod back. */
        resident->state = RESIDENT_STAYS;
        free(TAKE(resident->daemonset));
    } else if (resident) {
        remove_resident(plan, resident);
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
        if (plan->residents[i].listed_in != plan->list_number)
            remove_resident(plan, &plan->residents[i]);
}

static LateOwner *late_owner_of(Plan *plan, const Pod *pod, Usec now)
{
    CLEANUP(free)
    char *key = xasprintf("%s/%s", pod->space, pod->controller_uid ? pod->controller_uid : pod->name);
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
static void pace_late_arrival(Plan *plan, Resident *resident, const Pod *pod, Usec now)
{
    LateOwner *owner = late_owner_of(plan, pod, now);
    int earlier = owner ? owner->arrivals++ : 0;
    resident->retry_at = now + usec_min(earlier, LATE_ARRIVALS_MAX) * LATE_PACE;
    if (earlier < LATE_ARRIVALS_MAX || now < owner->first_at + LATE_BURST)
        return;
    log_info("leaving pod %s/%s on the node: its owner keeps putting it back in spite of the cordon",
             pod->space, pod->name);
    resident->state = RESIDENT_STAYS;
}

static ResidentState first_state(const Plan *plan, const Pod *pod)
{
    const Settings *settings = plan->settings;
    bool own_daemonset = pod_is_of_daemonset(pod, settings->ds_namespace, settings->ds_name);
    if (pod->mirror || streq(pod->uid, plan->own_pod_uid.text) || (own_daemonset && !pod->finished))
        return RESIDENT_STAYS;

    /* It has come to stop this drain, and may have no other node to run on. */
    if (json_member(pod->labels, KEY_UNINSTALL_HOOK) && streq(pod->space, settings->ds_namespace))
        return RESIDENT_STAYS;

    if (pod->daemonset && !pod->finished) {
        CLEANUP(free) char *key = xasprintf("%s/%s", pod->space, pod->daemonset);
        if (!strmap_has(&plan->daemonsets, key))
            return RESIDENT_UNSURE;
        if (strmap_get(&plan->daemonsets, key))
            return RESIDENT_STAYS;
    }
    return RESIDENT_DUE;
}

bool plan_saw_pod(Plan *plan, const Pod *pod, Usec now)
{
    Resident *resident = plan_find(plan, pod->uid);
    if (!resident) {
        Id uid = id_from(pod->uid);
        if (plan->count == PLAN_PODS_MAX || !uid.text[0])
            return false;
        /* Doubles at each power of two. */
        if ((plan->count & (plan->count - 1)) == 0)
            plan->residents = xreallocarray(plan->residents, 2 * plan->count + 1, sizeof(*plan->residents));
        resident = &plan->residents[plan->count++];
        *resident = (Resident){.space = xstrdup(pod->space),
                               .name = xstrdup(pod->name),
                               .daemonset = xstrdup(pod->daemonset),
                               .uid = uid,
                               .late = plan->listed,
                               .state = first_state(plan, pod)};
        if (resident->late && resident->state == RESIDENT_DUE)
            pace_late_arrival(plan, resident, pod, now);
    } else if (resident->daemonset && !pod->daemonset && resident->state == RESIDENT_STAYS) {
        /* Its DaemonSet has let go of it. */
        free(TAKE(resident->daemonset));
        resident->state = first_state(plan, pod);
    }
    resident->listed_in = plan->list_number;
    resident->deletion_time = usec_max(resident->deletion_time, pod->deletion_time);

    /* It is on its way out, as in a namespace that is being deleted, where evictions are refused. */
    if (resident->state == RESIDENT_DUE && resident->refusal && resident->deletion_time)
        plan_evicted(plan, resident, resident->retry_at);
    return true;
}

/* When --skip-wait-for-delete-timeout gives up on it, in cluster time. */
static Usec given_up_at(const Plan *plan, const Resident *resident)
{
    int seconds = plan->settings->skip_wait_for_delete_timeout;
    return seconds > 0 && resident->deletion_time ? resident->deletion_time + (seconds + (Usec)1) * SECONDS
                                                  : NEVER;
}

static bool is_in_the_way(const Plan *plan, const Resident *resident, Usec cluster_now)
{
    return resident->state != RESIDENT_STAYS && cluster_now < given_up_at(plan, resident);
}

Resident *plan_next(Plan *plan, Instant now, bool evicting, Usec *wake_at)
{
    FOR_EACH (resident, plan->residents, plan->count) {
        bool wanted = resident->state == RESIDENT_UNSURE || (resident->state == RESIDENT_DUE && evicting &&
                                                             is_in_the_way(plan, resident, now.cluster));
        if (!wanted || resident->in_flight)
            continue;
        if (resident->retry_at <= now.local)
            return resident;
        *wake_at = usec_min(*wake_at, resident->retry_at);
    }
    return NULL;
}

void plan_saw_daemonset(Plan *plan, const Resident *resident, bool exists)
{
    CLEANUP(free) char *key = xasprintf("%s/%s", resident->space, resident->daemonset);
    strmap_set(&plan->daemonsets, key, exists ? "exists" : NULL);
    FOR_EACH (other, plan->residents, plan->count)
        if (other->state == RESIDENT_UNSURE && streq(other->space, resident->space) &&
            streq(other->daemonset, resident->daemonset)) {
            other->state = exists ? RESIDENT_STAYS : RESIDENT_DUE;
            free(TAKE(other->refusal));
        }
}

void plan_evicted(Plan *plan, Resident *resident, Usec now)
{
    plan->progress += !resident->late;
    resident->state = RESIDENT_EVICTED;
    resident->evicted_at = now;
    free(TAKE(resident->refusal));
}

void plan_refused(Resident *resident, const char *cause, Usec retry_at)
{
    str_replace(&resident->refusal, cause);
    resident->refusals++;
    resident->retry_at = retry_at;
}

bool plan_is_sure(const Plan *plan)
{
    FOR_EACH (resident, plan->residents, plan->count)
        if (resident->state == RESIDENT_UNSURE && !resident->refusal)
            return false;
    return plan->listed;
}

/* A refusal is the most worth telling, and a pod that has been named stays named. */
static int rank(const Plan *plan, const Resident *resident)
{
    return 4 * (resident->refusal != NULL) + 2 * (resident->state == RESIDENT_EVICTED) +
           id_equal(&resident->uid, &plan->culprit);
}

DrainReport plan_report(Plan *plan, Instant now, Usec *wake_at)
{
    const Resident *culprit = NULL;
    FOR_EACH (resident, plan->residents, plan->listed ? plan->count : 0) {
        if (!is_in_the_way(plan, resident, now.cluster))
            continue;
        if (given_up_at(plan, resident) != NEVER)
            *wake_at = usec_min(*wake_at, given_up_at(plan, resident) - now.cluster + now.local);
        if (!culprit || rank(plan, resident) > rank(plan, culprit))
            culprit = resident;
    }

    DrainReport report = {.empty = plan->listed && !culprit, .progress = plan->progress};
    if (!culprit)
        return report;
    plan->culprit = culprit->uid;
    report.refused = report.slow = culprit->refusal;
    if (!culprit->refusal && culprit->state == RESIDENT_EVICTED) {
        report.slow = now.local >= culprit->evicted_at + SLOW_AFTER;
        *wake_at = usec_min(*wake_at, report.slow ? NEVER : culprit->evicted_at + SLOW_AFTER);
    }
    const char *cause = culprit->state == RESIDENT_EVICTED ? "it has been evicted and has yet to stop"
                                                           : "it has yet to be evicted";
    TEXT_FORMAT(report.detail, "waiting for pod %s/%s: %s", culprit->space, culprit->name,
                culprit->refusal ? culprit->refusal : cause);
    return report;
}

void plan_describe(const Plan *plan, Usec cluster_now, char *line, size_t size)
{
    char names[400] = "";
    size_t count = 0;
    FOR_EACH (resident, plan->residents, plan->count)
        if (is_in_the_way(plan, resident, cluster_now))
            TEXT_FORMAT(names, "%s%s%s/%s", names, count++ ? ", " : "", resident->space, resident->name);
    text_format(line, size, "pods to evict (%zu): %s", count, names);
}
