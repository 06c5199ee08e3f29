#include "checks/system_pods.h"

#include "kube/paths.h"
#include "kube/pod.h"

static void add_pod(Probe *probe, const Pod *pod)
{
    size_t length = strlen(pod->container_id);
    SystemPod found = {.created = pod->creation_time,
                       .started = pod->container_started,
                       .ready = pod->ready,
                       .terminating = pod->deletion_time};
    TEXT_FORMAT(found.key, "%s%s/%s", pod->mirror ? STATIC_POD_PREFIX : "", pod->namespace,
                pod->mirror ? pod->name : pod->daemonset);
    TEXT_FORMAT(found.name, "%s/%s", pod->namespace, pod->name);
    TEXT_COPY(found.node, pod->node);
    TEXT_COPY(found.container,
              pod->container_id + (length > CONTAINER_ID_KEPT ? length - CONTAINER_ID_KEPT : 0));
    system_pods_add(&probe->result.pods, &found);
}

/* One that runs to its end is not meant to be Ready. */
static bool is_lasting_static_pod(const Pod *pod)
{
    return pod->mirror && pod->restarts_always;
}

static void list_pods(Probe *probe, const char *node, bool (*on_object)(const char *, const cJSON *, void *),
                      KubeReplyFn *on_done)
{
    CLEANUP(free) char *path = kube_pods_path(node, NULL, NULL);
    probe->stream = kube_list(
        probe->site->kube,
        &(KubeStreamRequest){.path = path, .on_object = on_object, .on_done = on_done, .userdata = probe});
}

static bool on_own_pod([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Probe *probe = userdata;
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    if (is_lasting_static_pod(&pod) ||
        (pod.daemonset &&
         !pod_is_of_daemonset(&pod, probe->settings->ds_namespace, probe->settings->ds_name)))
        add_pod(probe, &pod);
    return true;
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

static void look_up_next_daemonset(Probe *probe);

static void on_daemonset(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const char *key = probe->subjects.items[probe->index++];
    bool gone = kube_is_not_found(reply, "daemonsets", strchr(key, '/') + 1);
    probe->call = NULL;
    if (reply->problem && !gone) {
        probe_answer(probe, VERDICT_ERROR, "cannot look up the DaemonSet %s: %s", key, reply->problem);
        return;
    }
    SystemPod *pod = system_pods_find(&probe->result.pods, key), absent = {0};
    bool unwanted = gone || wants_no_pod_here(reply->body, pod);
    (pod ? pod : &absent)->unwanted = unwanted;
    TEXT_COPY(absent.key, key);
    if (!pod)
        system_pods_add(&probe->result.pods, &absent);
    look_up_next_daemonset(probe);
}

static void look_up_next_daemonset(Probe *probe)
{
    for (; probe->index < probe->subjects.count; probe->index++) {
        const char *key = probe->subjects.items[probe->index], *slash = strchr(key, '/');
        const SystemPod *pod = system_pods_find(&probe->result.pods, key);
        if ((pod && !pod->terminating) || !slash || after_prefix(key, STATIC_POD_PREFIX))
            continue;
        CLEANUP(free) char *namespace = xasprintf("%.*s", (int)(slash - key), key);
        CLEANUP(free) char *path = kube_daemonset_path(namespace, slash + 1);
        probe->call = kube_start(probe->site->kube,
                                 &(KubeRequest){.path = path, .on_done = on_daemonset, .userdata = probe});
        return;
    }
    probe_pass(probe);
}

static void on_own_pods_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    probe->stream = NULL;
    if (reply->problem)
        probe_answer(probe, VERDICT_ERROR, "cannot list the node's pods: %s", reply->problem);
    else
        look_up_next_daemonset(probe);
}

void probe_own_pods(Probe *probe)
{
    list_pods(probe, probe->settings->node_id, on_own_pod, on_own_pods_listed);
}

static bool on_peers_pod([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    if (is_lasting_static_pod(&pod))
        add_pod(userdata, &pod);
    return true;
}

static void on_peers_pods_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const char *node = probe->subjects.items[probe->index++];
    probe->stream = NULL;
    if (reply->problem)
        probe_answer(probe, VERDICT_ERROR, "cannot list the pods of the control-plane node %s: %s", node,
                     reply->problem);
    else
        probe_peers_pods(probe);
}

void probe_peers_pods(Probe *probe)
{
    if (probe->index < probe->subjects.count)
        list_pods(probe, probe->subjects.items[probe->index], on_peers_pod, on_peers_pods_listed);
    else
        probe_pass(probe);
}
