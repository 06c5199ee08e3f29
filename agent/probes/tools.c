#include "probes/tools.h"

#include "kube/paths.h"
#include "kube/pod.h"
#include "probes/lease.h"
#include "records/tools.h"

/* More than a cluster has nodes. */
#define TOOLS_SEEN_MAX 10000

static bool note_tool(Probe *probe, const char *node, ToolText tool)
{
    StrMap *tools = &probe->result.seen.tools;
    if (!is_empty(node) && tool.text[0])
        strmap_set(tools, node, tool.text);
    return tools->count <= TOOLS_SEEN_MAX;
}

/* Takes `path`. */
static void list(Probe *probe, char *path, KubeObjectFn *on_object, KubeReplyFn *on_done)
{
    probe->stream =
        kube_list(probe->site->kube, &(KubeStreamRequest){path, KUBE_WHOLE, on_object, on_done, probe});
    free(path);
}

static bool has_failed(Probe *probe, const KubeReply *reply, const char *attempt)
{
    probe->stream = NULL;
    if (reply->problem)
        probe_answer(probe, ANSWER_ERROR, "cannot %s, to look for other tools: %s", attempt, reply->problem);
    return reply->problem;
}

static void conclude(Probe *probe)
{
    const char *tool = strmap_get(&probe->result.seen.tools, probe->settings->node_id);
    if (tool)
        probe_answer(probe, ANSWER_NO, TOOL_AT_WORK, tool);
    else
        probe_pass(probe);
}

static bool on_node([[maybe_unused]] const char *event, const cJSON *object, void *probe)
{
    CLEAR(node_clear) Node node = {0};
    Error ignored;
    return node_decode(object, &node, &ignored) >= 0 && note_tool(probe, node.name, tool_working_on(&node));
}

static void on_nodes_listed(const KubeReply *reply, void *probe)
{
    if (!has_failed(probe, reply, "list the cordoned Nodes"))
        conclude(probe);
}

/* A large cluster's Nodes are not all listed, and a tool cordons the one that it takes down. */
static void search_cordoned(Probe *probe)
{
    probe->result.seen.with_cordoned = probe->subjects.with_cordoned;
    if (probe->subjects.with_cordoned)
        list(probe, kube_with(kube_node_path(NULL), "fieldSelector", "spec.unschedulable=true"), on_node,
             on_nodes_listed);
    else
        conclude(probe);
}

static bool on_lease([[maybe_unused]] const char *event, const cJSON *lease, void *userdata)
{
    Probe *probe = userdata;
    const char *holder = lease_held_by_other(lease, kube_now(probe->site->kube));
    return !holder || note_tool(probe, lease_node(lease), tool_with_sign(SIGN_LEASE, holder));
}

static void on_leases_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    probe->stream = NULL;
    if (reply->status == 403)
        probe_answer(probe, ANSWER_ERROR,
                     "the namespace " LEASE_NAMESPACE
                     " exists, and the agent lacks the permission to list its "
                     "leases; upgrade the release, with rbac.medik8s=true");
    else if (!has_failed(probe, reply, "list medik8s's Leases"))
        search_cordoned(probe);
}

static void on_namespace(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    probe->call = NULL;
    if (kube_is_not_found(reply, "namespaces", LEASE_NAMESPACE)) {
        search_cordoned(probe);
    } else if (!has_failed(probe, reply, "read the namespace " LEASE_NAMESPACE)) {
        probe->result.seen.has_leases = true;
        list(probe, lease_path(NULL), on_lease, on_leases_listed);
    }
}

/* One that is still Pending counts, since its init containers cordon and drain the node. */
static bool on_pod([[maybe_unused]] const char *event, const cJSON *object, void *probe)
{
    Pod pod;
    return pod_decode(object, &pod) &&
           (pod.finished || note_tool(probe, pod.node, tool_with_sign(SIGN_POD, pod.name)));
}

static void on_pods_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    if (has_failed(probe, reply, "list the pods with the label " TOOL_POD_LABEL))
        return;
    probe->call = kube_start(probe->site->kube,
                             &(KubeRequest){"/api/v1/namespaces/" LEASE_NAMESPACE, .view = KUBE_METADATA,
                                            .on_done = on_namespace, .userdata = probe});
}

void probe_other_tools(Probe *probe)
{
    char *pods = kube_with(kube_path("/api/v1", NULL, "pods", NULL), "labelSelector", TOOL_POD_LABEL);
    list(probe, kube_with(pods, "fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"), on_pod,
         on_pods_listed);
}
