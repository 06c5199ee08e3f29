#include "kube/pod.h"

#include "base/text.h"

static void decode_controller(const cJSON *owner, Pod *pod)
{
    const char *kind = json_string_or(owner, "kind", ""), *name = json_string_or(owner, "name", "");
    const char *version = json_string_or(owner, "apiVersion", "");
    const char *hash = cJSON_GetStringValue(json_member(pod->labels, "pod-template-hash"));
    const char *dash = strrchr(name, '-');
    bool of_apps = streq(version, "apps/v1");
    pod->controller_uid = json_string(owner, "uid");
    pod->has_operator = !of_apps && !streq(version, "batch/v1") && !streq(version, "v1");
    if (of_apps && streq(kind, "DaemonSet")) {
        pod->daemonset = name;
    } else if (of_apps && streq(kind, "ReplicaSet") && dash && streq(dash + 1, hash)) {
        /* A Deployment names its ReplicaSets so, which saves reading them. */
        pod->workload_kind = WORKLOAD_DEPLOYMENT;
        pod->workload_kind_name = "Deployment";
        TEXT_FORMAT(pod->workload, "%.*s", (int)(dash - name), name);
    } else if (!pod->mirror) {
        pod->workload_kind = of_apps && streq(kind, "StatefulSet")  ? WORKLOAD_STATEFULSET
                             : of_apps && streq(kind, "ReplicaSet") ? WORKLOAD_REPLICASET
                                                                    : WORKLOAD_OTHER;
        pod->workload_kind_name = kind;
        TEXT_COPY(pod->workload, name);
    }
}

static bool has_failing_container(const cJSON *statuses)
{
    static const char *const REASONS[] = {
        "CrashLoopBackOff", "ImagePullBackOff",           "ErrImagePull",
        "InvalidImageName", "CreateContainerConfigError", "CreateContainerError"};
    const cJSON *status;
    cJSON_ArrayForEach (status, statuses)
        if (text_index(REASONS, ARRAY_SIZE(REASONS), json_string_or(status, "state.waiting.reason", "")) >= 0)
            return true;
    return false;
}

static void decode_conditions(const cJSON *conditions, Pod *pod)
{
    const cJSON *condition;
    Usec scheduled = 0, reported = 0;
    cJSON_ArrayForEach (condition, conditions) {
        const char *type = json_string(condition, "type");
        bool holds = streq(json_string(condition, "status"), "True");
        if (streq(type, "Ready")) {
            pod->ready = holds;
            reported = json_time(json_at(condition, "lastTransitionTime"));
        } else if (streq(type, "PodScheduled")) {
            pod->unschedulable = !holds && !pod->node[0];
            scheduled = json_time(json_at(condition, "lastTransitionTime"));
        }
    }
    pod->unready_since = usec_max(reported, usec_max(scheduled, pod->creation_time));
}

static int count_restarts(const cJSON *statuses)
{
    int64_t restarts = 0;
    const cJSON *status;
    cJSON_ArrayForEach (status, statuses)
        restarts += json_int(status, "restartCount", 0) & INT32_MAX;
    return (int)(restarts & (INT32_MAX / 2));
}

static Usec start_allowance(const cJSON *containers)
{
    int64_t longest = 0;
    const cJSON *container;
    cJSON_ArrayForEach (container, containers) {
        int64_t tries = json_int(container, "startupProbe.failureThreshold", 0) & UINT16_MAX;
        int64_t period = json_int(container, "startupProbe.periodSeconds", 0) & UINT16_MAX;
        int64_t delays = (json_int(container, "startupProbe.initialDelaySeconds", 0) & INT32_MAX) +
                         (json_int(container, "readinessProbe.initialDelaySeconds", 0) & INT32_MAX);
        longest = usec_max(longest, tries * period + delays);
    }
    return longest * SECONDS;
}

static void decode_spec(const cJSON *spec, Pod *pod)
{
    const cJSON *containers = json_member(spec, "containers");
    const cJSON *terms = json_at(
        spec, "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    const cJSON *field = cJSON_GetArrayItem(json_member(cJSON_GetArrayItem(terms, 0), "matchFields"), 0);
    pod->pinned_to = cJSON_GetStringValue(cJSON_GetArrayItem(json_member(field, "values"), 0));
    pod->start_allowance = start_allowance(containers);
    pod->revision =
        json_string_or(pod->labels, "pod-template-hash",
                       json_string_or(pod->labels, "controller-revision-hash",
                                      json_string_or(cJSON_GetArrayItem(containers, 0), "image", "")));
}

bool pod_decode(const cJSON *json, Pod *ret)
{
    const cJSON *metadata = json_member(json, "metadata"), *item;
    const char *phase = json_string(json, "status.phase");
    const cJSON *container = cJSON_GetArrayItem(json_at(json, "status.containerStatuses"), 0);
    Pod pod = {
        .namespace = json_string(metadata, "namespace"),
        .name = json_string(metadata, "name"),
        .uid = json_string(metadata, "uid"),
        .version = json_string(metadata, "resourceVersion"),
        .labels = json_member(metadata, "labels"),
        .finalizers = json_member(metadata, "finalizers"),
        .pending = streq(phase, "Pending"),
        .failing = has_failing_container(json_at(json, "status.initContainerStatuses")) ||
                   has_failing_container(json_at(json, "status.containerStatuses")),
        .spec = json_member(json, "spec"),
        .mirror = json_member(json_member(metadata, "annotations"), "kubernetes.io/config.mirror"),
        .finished = streq(phase, "Succeeded") || streq(phase, "Failed"),
        .creation_time = json_time(json_at(metadata, "creationTimestamp")),
        .restarts_always = streq(json_string(json, "spec.restartPolicy"), "Always"),
        .node = json_string_or(json, "spec.nodeName", ""),
        .container_id = json_string_or(container, "containerID", ""),
        .container_started = json_time(json_at(container, "state.running.startedAt")),
        .restarts = count_restarts(json_at(json, "status.initContainerStatuses")) +
                    count_restarts(json_at(json, "status.containerStatuses")),
    };
    if (is_empty(pod.namespace) || is_empty(pod.name) || is_empty(pod.uid))
        return false;

    Error ignored;
    const char *deletion = json_string(metadata, "deletionTimestamp");
    if (deletion && time_parse(deletion, &pod.deletion_time, &ignored) < 0)
        return false;

    cJSON_ArrayForEach (item, json_member(metadata, "ownerReferences"))
        if (json_is_true(item, "controller"))
            decode_controller(item, &pod);
    decode_spec(pod.spec, &pod);
    decode_conditions(json_at(json, "status.conditions"), &pod);
    *ret = pod;
    return true;
}

bool pod_is_of_daemonset(const Pod *pod, const char *namespace, const char *name)
{
    return streq(pod->daemonset, name) && streq(pod->namespace, namespace);
}

StrList pod_claims(const Pod *pod)
{
    StrList claims = {0};
    const cJSON *volume;
    cJSON_ArrayForEach (volume, json_member(pod->spec, "volumes"))
        if (json_member(volume, "persistentVolumeClaim"))
            strlist_add(&claims, json_string_or(volume, "persistentVolumeClaim.claimName", ""));
    return claims;
}
