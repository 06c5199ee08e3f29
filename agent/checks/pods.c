#include "checks/pods.h"

#include "kube/paths.h"
#include "kube/pod.h"

static bool on_blocking_pod([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Probe *probe = userdata;
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    TEXT_FORMAT(probe->found, "%s%s%s/%s", probe->found, probe->found[0] ? ", " : "", pod.namespace,
                pod.name);
    return true;
}

static void on_blocking_pods_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const char *selector = probe->settings->blocking_pod_selectors.items[probe->index++];
    probe->stream = NULL;
    if (reply->problem)
        probe_answer(probe, ANSWER_ERROR, "cannot list the pods that match --blocking-pod-selector=%s: %s",
                     selector, reply->problem);
    else if (probe->found[0])
        probe_answer(probe, ANSWER_NO, "pods match --blocking-pod-selector=%s: %s", selector, probe->found);
    else
        probe_blocking_pods(probe);
}

void probe_blocking_pods(Probe *probe)
{
    const StrList *selectors = &probe->settings->blocking_pod_selectors;
    if (probe->index == selectors->count) {
        probe_pass(probe);
        return;
    }
    CLEANUP(free)
    char *path = kube_pods_path(probe->settings->node_id,
                                "status.phase!=Succeeded,status.phase!=Failed,status.phase!=Unknown",
                                selectors->items[probe->index]);
    probe->stream = kube_list(probe->site->kube, &(KubeStreamRequest){.path = path,
                                                                      .view = KUBE_METADATA_LIST,
                                                                      .on_object = on_blocking_pod,
                                                                      .on_done = on_blocking_pods_listed,
                                                                      .userdata = probe});
}
