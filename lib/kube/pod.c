#include "kube/pod.h"

#include "base/text.h"

static Usec time_or_zero(const cJSON *json, const char *path)
{
    Usec time;
    Error ignored;
    return time_parse(json_string_or(json, path, ""), &time, &ignored) < 0 ? 0 : time;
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
        .labels = json_member(metadata, "labels"),
        .mirror = json_member(json_member(metadata, "annotations"), "kubernetes.io/config.mirror"),
        .finished = streq(phase, "Succeeded") || streq(phase, "Failed"),
        .creation_time = time_or_zero(metadata, "creationTimestamp"),
        .restarts_always = streq(json_string(json, "spec.restartPolicy"), "Always"),
        .node = json_string_or(json, "spec.nodeName", ""),
        .container_id = json_string_or(container, "containerID", ""),
        .container_started = time_or_zero(container, "state.running.startedAt"),
    };
    if (is_empty(pod.namespace) || is_empty(pod.name) || is_empty(pod.uid))
        return false;

    Error ignored;
    const char *deletion = json_string(metadata, "deletionTimestamp");
    if (deletion && time_parse(deletion, &pod.deletion_time, &ignored) < 0)
        return false;

    cJSON_ArrayForEach (item, json_member(metadata, "ownerReferences")) {
        if (!json_is_true(item, "controller"))
            continue;
        pod.controller_uid = json_string(item, "uid");
        if (streq(json_string(item, "apiVersion"), "apps/v1") &&
            streq(json_string(item, "kind"), "DaemonSet"))
            pod.daemonset = json_string(item, "name");
    }
    cJSON_ArrayForEach (item, json_at(json, "status.conditions"))
        if (streq(json_string(item, "type"), "Ready"))
            pod.ready = streq(json_string(item, "status"), "True");
    *ret = pod;
    return true;
}

bool pod_is_of_daemonset(const Pod *pod, const char *namespace, const char *name)
{
    return streq(pod->daemonset, name) && streq(pod->namespace, namespace);
}
