#include "drain/workload.h"

#include "base/array.h"
#include "base/text.h"
#include "drain/limits.h"

/* A number or a percentage, of one replica. */
static bool comes_to_a_pod(const cJSON *json, const char *path, long least_percent)
{
    const char *percentage = json_string(json, path);
    return percentage ? strtol(percentage, NULL, 10) >= least_percent : json_int(json, path, 0) > 0;
}

WorkloadSpec workload_decode(const cJSON *json)
{
    const cJSON *annotations = json_at(json, "spec.template.metadata.annotations"), *condition;
    WorkloadSpec spec = {
        .known = true,
        .replicas = (int)usec_min(json_int(json, "spec.replicas", 1), INT32_MAX - 1),
        .surges = !json_is_true(json, "spec.paused") &&
                  comes_to_a_pod(json, "spec.strategy.rollingUpdate.maxSurge", 1) &&
                  !comes_to_a_pod(json, "spec.strategy.rollingUpdate.maxUnavailable", 100),
        .names_node = !is_empty(json_string(json, "spec.template.spec.nodeName")),
        .ordered = streq(json_string(json, "spec.podManagementPolicy"), "OrderedReady"),
        .first_ordinal = (int)(json_int(json, "spec.ordinals.start", 0) & INT32_MAX),
        .restarted_at = json_time(json_member(annotations, KEY_RESTARTED_AT)),
    };
    cJSON_ArrayForEach (condition, json_at(json, "status.conditions"))
        if (streq(json_string(condition, "type"), "ReplicaFailure") &&
            streq(json_string(condition, "reason"), "FailedCreate"))
            spec.cannot_create_since = json_time(json_member(condition, "lastTransitionTime"));
    return spec;
}

Replica replica_of(const Pod *pod)
{
    return (Replica){.uid = id_from(pod->uid),
                     .name = xstrdup(pod->name),
                     .node = is_empty(pod->node) ? NULL : xstrdup(pod->node),
                     .ready = pod->ready && !pod->deletion_time,
                     .start = start_of(pod),
                     .deletion_time = pod->deletion_time,
                     .claims = pod->ready ? (StrList){0} : pod_claims(pod)};
}

Replica replica_copy(const Replica *replica)
{
    Replica copy = *replica;
    copy.name = xstrdup(replica->name);
    copy.node = xstrdup(replica->node);
    copy.claims = strlist_copy(&replica->claims);
    return copy;
}

void replica_clear(Replica *replica)
{
    free(replica->name);
    free(replica->node);
    strlist_clear(&replica->claims);
}

static void remove_replica(Workload *workload, Replica *replica)
{
    replica_clear(replica);
    *replica = workload->replicas[--workload->count];
}

void workload_remove_replica(Workload *workload, const char *uid)
{
    FOR_EACH (replica, workload->replicas, workload->count)
        if (streq(replica->uid.text, uid)) {
            remove_replica(workload, replica);
            return;
        }
}

void workload_put_replica(Workload *workload, Replica replica)
{
    size_t alike = 0;
    workload_remove_replica(workload, replica.uid.text);
    FOR_EACH (other, workload->replicas, workload->count)
        alike += other->ready == replica.ready && other->listed;
    replica.listed = true;
    if (alike < (workload->kind == WORKLOAD_STATEFULSET ? MEMBERS_KEPT : REPLICAS_KEPT))
        ARRAY_APPEND(workload->replicas, workload->count, replica);
    else
        replica_clear(&replica);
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

void workload_free(Workload *workload)
{
    FOR_EACH (replica, workload->replicas, workload->count)
        replica_clear(replica);
    free(workload->replicas);
    selector_clear(&workload->selector);
    free(workload->why_stuck);
    free(workload->kind_name);
    free(workload->name);
    free(workload);
}

Digest workload_digest(const Workload *workload, const char *namespace, const char *pod_name)
{
    return DIGEST_OF(namespace, workload->kind_name,
                     workload->kind == WORKLOAD_STATEFULSET ? pod_name : workload->name);
}
