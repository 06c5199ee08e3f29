#include "checks/pod_lists.h"

#include "kube/paths.h"
#include "kube/pod.h"

typedef bool ObjectFn(const char *event, const cJSON *object, void *userdata);

static char *workload_key(const char *kind, const char *namespace, const char *name)
{
    return xasprintf("%s %s/%s", kind, namespace, name);
}

/* NULL for a pod that says nothing about health: one that is meant to end, or that nothing would replace. */
static char *key_of(const Probe *probe, const Pod *pod)
{
    const Settings *settings = probe->settings;
    if (pod->daemonset)
        return pod_is_of_daemonset(pod, settings->ds_namespace, settings->ds_name)
                   ? NULL
                   : xasprintf("%s/%s", pod->namespace, pod->daemonset);
    if (!pod->restarts_always)
        return NULL;
    if (pod->mirror)
        return xasprintf(STATIC_POD_PREFIX "%s/%s", pod->namespace, pod->name);
    return pod->finished || !pod->workload_kind
               ? NULL
               : workload_key(pod->workload_kind_name, pod->namespace, pod->workload);
}

static bool add_pod(Probe *probe, const Pod *pod, char *key)
{
    size_t length = strlen(pod->container_id);
    const char *container = pod->container_id + (length > CONTAINER_ID_KEPT ? length - CONTAINER_ID_KEPT : 0);
    CLEANUP(free) char *name = xasprintf("%s/%s", pod->namespace, pod->name);
    const SeenPod seen = {
        .name = name,
        .key = key,
        .node = (char *)pod->node,
        .role = pod->daemonset ? POD_OF_DAEMONSET
                : pod->mirror  ? POD_STATIC
                               : POD_OF_WORKLOAD,
        .uid = DIGEST_OF(pod->uid),
        .revision = DIGEST_OF(key, pod->revision),
        .container = length > 0 ? DIGEST_OF(key, container) : 0,
        .created = pod->creation_time,
        .started = pod->container_started,
        .start_allowance = pod->start_allowance,
        .restarts = pod->restarts,
        .ready = pod->ready,
        .terminating = pod->deletion_time,
        .unschedulable = pod->unschedulable,
        .failing = pod->failing,
    };
    return sighting_add_pod(&probe->result.seen, &seen);
}

/* Adds the pod if `wanted`, which may be NULL, says so. */
static bool see_pod(Probe *probe, const cJSON *object,
                    bool (*wanted)(const Probe *, const Pod *, Digest owner))
{
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    CLEANUP(free) char *key = key_of(probe, &pod);
    return !key || (wanted && !wanted(probe, &pod, DIGEST_OF(key))) || add_pod(probe, &pod, key);
}

static bool on_any_pod([[maybe_unused]] const char *event, const cJSON *object, void *probe)
{
    return see_pod(probe, object, NULL);
}

/* What follows the list that is under way. */
typedef struct Listing {
    char what[400];
    Question *then;
} Listing;

static void on_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const Listing *listing = probe->memory;
    probe->stream = NULL;
    if (reply->problem)
        probe_answer(probe, ANSWER_ERROR, "cannot list %s: %s", listing->what, reply->problem);
    else
        listing->then(probe);
}

/* Takes `path`. A failure says that it cannot list `what` and `where`. */
static void list(Probe *probe, char *path, ObjectFn *on_object, Question *then, const char *what,
                 const char *where)
{
    probe->memory = probe->memory ? probe->memory : xcalloc(1, sizeof(Listing));
    Listing *listing = probe->memory;
    listing->then = then;
    TEXT_FORMAT(listing->what, "%s%s", what, where);
    probe->stream = kube_list(
        probe->site->kube,
        &(KubeStreamRequest){.path = path, .on_object = on_object, .on_done = on_listed, .userdata = probe});
    free(path);
}

static bool lacks_pod_of(const Probe *probe, Digest owner)
{
    return digests_have(&probe->subjects.owners, owner) && !sighting_has_pod_of(&probe->result.seen, owner);
}

static bool lacks_any_pod(const Probe *probe)
{
    FOR_EACH (owner, probe->subjects.owners.items, probe->subjects.owners.count)
        if (lacks_pod_of(probe, *owner))
            return true;
    return false;
}

/* The controller has done its work, and has left this node without a pod that it wants. */
static bool wants_no_pod_here(const cJSON *daemonset, bool terminating)
{
    int64_t desired = json_int(daemonset, "status.desiredNumberScheduled", 0);
    return json_string(daemonset, "metadata.deletionTimestamp") ||
           (json_int(daemonset, "status.observedGeneration", 0) >=
                json_int(daemonset, "metadata.generation", 0) &&
            json_int(daemonset, "status.currentNumberScheduled", 0) >= desired &&
            (!terminating || json_int(daemonset, "status.numberMisscheduled", 0) > 0));
}

static bool on_daemonset([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Probe *probe = userdata;
    Sighting *seen = &probe->result.seen;
    CLEANUP(free)
    char *key = xasprintf("%s/%s", json_string_or(object, "metadata.namespace", ""),
                          json_string_or(object, "metadata.name", ""));
    bool terminating = false;
    FOR_EACH (pod, seen->pods, seen->pod_count)
        terminating |= streq(pod->key, key);
    return !lacks_pod_of(probe, DIGEST_OF(key)) || wants_no_pod_here(object, terminating) ||
           sighting_add_object(seen, &(SeenObject){DIGEST_OF(key), key});
}

static void list_daemonsets(Probe *probe)
{
    if (lacks_any_pod(probe))
        list(probe, kube_daemonset_path(NULL, NULL), on_daemonset, probe_pass, "the DaemonSets", "");
    else
        probe_pass(probe);
}

static bool waits_for_this_node(const Probe *probe, const Pod *pod, Digest owner)
{
    return streq(pod->pinned_to, probe->settings->node_id) && lacks_pod_of(probe, owner);
}

static bool on_unscheduled_pod([[maybe_unused]] const char *event, const cJSON *object, void *probe)
{
    return see_pod(probe, object, waits_for_this_node);
}

static void list_unscheduled_pods(Probe *probe)
{
    if (lacks_any_pod(probe))
        list(probe, kube_pods_path("", NULL, NULL), on_unscheduled_pod, list_daemonsets,
             "the pods that have no node", "");
    else
        probe_pass(probe);
}

void probe_own_pods(Probe *probe)
{
    list(probe, kube_pods_path(probe->settings->node_id, NULL, NULL), on_any_pod, list_unscheduled_pods,
         "the node's pods", "");
}

void probe_pods_on_nodes(Probe *probe)
{
    if (probe->index == probe->subjects.names.count) {
        probe_pass(probe);
        return;
    }
    const char *node = probe->subjects.names.items[probe->index++];
    list(probe, kube_pods_path(node, NULL, NULL), on_any_pod, probe_pods_on_nodes, "the pods of node ", node);
}

/* Lists each of `resources` in each of the subjects' namespaces, one after another. */
static void list_in_namespaces(Probe *probe, const char *group, const char *const *resources, size_t count,
                               ObjectFn *on_object, Question *again)
{
    const StrList *namespaces = &probe->subjects.names;
    size_t next = probe->index++;
    if (next == count * (namespaces->count > 0 ? namespaces->count : 1)) {
        probe_pass(probe);
        return;
    }
    const char *namespace = namespaces->count > 0 ? namespaces->items[next / count] : NULL;
    list(probe, kube_path(group, namespace, resources[next % count], NULL), on_object, again,
         resources[next % count], " of the workloads that left this node");
}

static bool is_displaced(const Probe *probe, [[maybe_unused]] const Pod *pod, Digest owner)
{
    return digests_have(&probe->subjects.owners, owner);
}

static bool on_displaced_pod([[maybe_unused]] const char *event, const cJSON *object, void *probe)
{
    return see_pod(probe, object, is_displaced);
}

void probe_displaced_pods(Probe *probe)
{
    list_in_namespaces(probe, "/api/v1", (const char *[]){"pods"}, 1, on_displaced_pod, probe_displaced_pods);
}

static bool on_controller([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Probe *probe = userdata;
    CLEANUP(free)
    char *key = workload_key(probe->index % 2 ? "Deployment" : "StatefulSet",
                             json_string_or(object, "metadata.namespace", ""),
                             json_string_or(object, "metadata.name", ""));
    int wanted = json_string(object, "metadata.deletionTimestamp")
                     ? 0
                     : (int)(json_int(object, "spec.replicas", 1) & INT32_MAX);
    return !digests_have(&probe->subjects.owners, DIGEST_OF(key)) ||
           sighting_add_object(
               &probe->result.seen,
               &(SeenObject){DIGEST_OF(key), key, .wanted = wanted,
                             .ready = (int)(json_int(object, "status.readyReplicas", 0) & INT32_MAX)});
}

void probe_controllers(Probe *probe)
{
    list_in_namespaces(probe, "/apis/apps/v1", (const char *[]){"deployments", "statefulsets"}, 2,
                       on_controller, probe_controllers);
}
