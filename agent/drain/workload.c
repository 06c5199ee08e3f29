#include "drain/workload.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/limits.h"
#include "drain/limits.h"

/* A number or a percentage, of one replica. */
static bool comes_to_a_pod(const cJSON *json, const char *path, long least_percent)
{
    const char *percentage = json_string(json, path);
    return percentage ? strtol(percentage, NULL, 10) >= least_percent : json_int(json, path, 0) > 0;
}

WorkloadSpec workload_decode(const cJSON *json)
{
    Error ignored;
    WorkloadSpec spec = {
        .replicas = (int)usec_min(json_int(json, "spec.replicas", 1), INT32_MAX),
        .surges = !json_is_true(json, "spec.paused") &&
                  comes_to_a_pod(json, "spec.strategy.rollingUpdate.maxSurge", 1) &&
                  !comes_to_a_pod(json, "spec.strategy.rollingUpdate.maxUnavailable", 100),
    };
    const cJSON *restarted =
        json_member(json_at(json, "spec.template.metadata.annotations"), KEY_RESTARTED_AT);
    if (!cJSON_IsString(restarted) || time_parse(restarted->valuestring, &spec.restarted_at, &ignored) < 0)
        spec.restarted_at = 0;
    return spec;
}

static void remove_replica(Workload *workload, Replica *replica)
{
    free(replica->node);
    *replica = workload->replicas[--workload->count];
}

void workload_saw_replica(Workload *workload, const Pod *pod, bool gone)
{
    bool late = workload->replicas_known;
    FOR_EACH (replica, workload->replicas, workload->count)
        if (streq(replica->uid.text, pod->uid)) {
            late = replica->late;
            remove_replica(workload, replica);
            break;
        }
    bool ready = pod->ready && !pod->deletion_time;
    size_t alike = 0;
    FOR_EACH (replica, workload->replicas, workload->count)
        alike += replica->ready == ready && replica->listed;
    if (gone || pod->finished || alike >= REPLICAS_KEPT)
        return;

    ARRAY_APPEND(workload->replicas, workload->count,
                 (Replica){.uid = id_from(pod->uid),
                           .node = xstrdup(pod->node),
                           .ready = ready,
                           .unschedulable = pod->unschedulable,
                           .late = late,
                           .listed = true,
                           .start = start_of(pod),
                           .deletion_time = pod->deletion_time});
}

void workload_begin_list(Workload *workload)
{
    FOR_EACH (replica, workload->replicas, workload->count)
        replica->listed = false;
}

void workload_end_list(Workload *workload)
{
    for (size_t i = workload->count; i-- > 0;)
        if (!workload->replicas[i].listed)
            remove_replica(workload, &workload->replicas[i]);
    workload->replicas_known = workload->guarded;
}

void workload_expect_room(Workload *workload)
{
    FOR_EACH (replica, workload->replicas, workload->count)
        replica->late = false;
    workload->replicas_known = false;
}

void workload_free(Workload *workload)
{
    FOR_EACH (replica, workload->replicas, workload->count)
        free(replica->node);
    free(workload->replicas);
    selector_clear(&workload->selector);
    free(workload->name);
    free(workload);
}

Usec start_has_failed_at(Start start, Usec timeout, const DrainTerms *terms)
{
    /* One that the rollout has moved may be crashing only until what it needs is back too. */
    return start.failing && start.created < terms->needed_since ? 0 : start.unready_since + timeout;
}

static bool is_until(Usec end, Usec now, Usec *changes_at)
{
    if (now < end)
        *changes_at = usec_min(*changes_at, end);
    return now < end;
}

static Outlook replica_outlook(const Replica *replica, Usec timeout, const DrainTerms *terms, Usec now,
                               Usec *changes_at)
{
    if (replica->ready)
        return strlist_has(&terms->ahead, replica->node) ? OUTLOOK_COMING : OUTLOOK_SAFE;
    /* A node that comes back makes room for what it has evicted, but the pod shows that only some seconds
     * later. */
    if (replica->unschedulable)
        return replica->start.created + START_TIME_RESOLUTION >= terms->ahead_since ? OUTLOOK_COMING
               : replica->late                                                      ? OUTLOOK_HOPELESS
                                                                                    : OUTLOOK_DOUBTFUL;
    return is_until(start_has_failed_at(replica->start, timeout, terms), now, changes_at) ? OUTLOOK_COMING
                                                                                          : OUTLOOK_HOPELESS;
}

Outlook workload_outlook(const Workload *workload, int wanted, Usec timeout, const DrainTerms *terms,
                         Usec now, Usec *changes_at)
{
    Outlook best = OUTLOOK_HOPELESS;
    int staying = workload->own.staying;
    bool leaving = workload->own.leaving;
    FOR_EACH (replica, workload->replicas, workload->count) {
        if (replica->deletion_time) {
            leaving |= is_until(replica->deletion_time + timeout, now, changes_at);
            continue;
        }
        Outlook outlook = replica_outlook(replica, timeout, terms, now, changes_at);
        best = outlook < best ? outlook : best;
        staying++;
    }
    /* A StatefulSet makes a pod anew only once the old one has gone. */
    Outlook missing = staying >= wanted ? OUTLOOK_HOPELESS : leaving ? OUTLOOK_COMING : OUTLOOK_DOUBTFUL;
    return missing < best ? missing : best;
}
