#include "checks/pool.h"

#include "kube/paths.h"
#include "records/record.h"

/* An agent of this lock on this node. */
typedef struct AgentPod {
    char name[256], daemonset[256], namespace[64];
    char rank[320]; /* The lowest acts. One with no pool never looks for others, so it comes first. */
} AgentPod;

typedef struct Search {
    Id own_uid;
    AgentPod own, first;
    bool found_own; /* The DaemonSet. */
} Search;

static const char *argument(const cJSON *pod, const char *prefix)
{
    const cJSON *container, *word;
    const char *value = NULL;
    cJSON_ArrayForEach (container, json_at(pod, "spec.containers"))
        cJSON_ArrayForEach (word, json_member(container, "args"))
            if (after_prefix(cJSON_GetStringValue(word), prefix))
                value = after_prefix(cJSON_GetStringValue(word), prefix);
    return value;
}

static bool on_pod([[maybe_unused]] const char *event, const cJSON *pod, void *userdata)
{
    Probe *probe = userdata;
    Search *search = probe->memory;
    const cJSON *owner = cJSON_GetArrayItem(json_at(pod, "metadata.ownerReferences"), 0);
    bool is_own = streq(json_string(pod, "metadata.uid"), search->own_uid.text);
    bool is_agent = streq(argument(pod, "--ds-name="), probe->settings->ds_name) &&
                    streq(json_string(pod, "metadata.namespace"), probe->settings->ds_namespace) &&
                    !json_at(pod, "metadata.deletionTimestamp");
    if (!streq(json_string(owner, "kind"), "DaemonSet") || !(is_own || is_agent))
        return true;

    AgentPod agent;
    TEXT_COPY(agent.name, json_string_or(pod, "metadata.name", ""));
    TEXT_COPY(agent.namespace, json_string_or(pod, "metadata.namespace", ""));
    TEXT_COPY(agent.daemonset, json_string_or(owner, "name", ""));
    TEXT_FORMAT(agent.rank, "%d %s %s", argument(pod, "--pool=") != NULL,
                json_string_or(pod, "metadata.creationTimestamp", ""), agent.name);
    if (is_own)
        search->own = agent;
    if (!search->first.name[0] || strcmp(agent.rank, search->first.rank) < 0)
        search->first = agent;
    return true;
}

static bool is_own_daemonset(const Probe *probe, const char *name)
{
    const AgentPod *own = &((const Search *)probe->memory)->own;
    return streq(name, own->name[0] ? own->daemonset : probe->settings->ds_name);
}

static bool on_daemonset([[maybe_unused]] const char *event, const cJSON *daemonset, void *userdata)
{
    Probe *probe = userdata;
    Search *search = probe->memory;
    Pools *pools = &probe->result.seen.pools;
    const cJSON *template = json_at(daemonset, "spec.template");
    const char *pool = argument(template, "--pool=");
    if (pool && streq(argument(template, "--ds-name="), probe->settings->ds_name) &&
        !json_at(daemonset, "metadata.deletionTimestamp"))
        strlist_add(&pools->names, pool);
    if (!is_own_daemonset(probe, json_string(daemonset, "metadata.name")))
        return true;

    search->found_own = true;
    probe->result.pool_size =
        (int)usec_min(json_int(daemonset, "status.desiredNumberScheduled", 0), INT32_MAX);
    constraints_clear(&pools->own);
    if (streq(pool, probe->settings->pool))
        pools->own = constraints_decode(json_member(template, "spec"), "");
    return true;
}

static void on_daemonsets_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    probe->stream = NULL;
    if (reply->problem || !((const Search *)probe->memory)->found_own)
        probe_answer(probe, ANSWER_ERROR, "cannot tell which nodes are in the pool, for --concurrency: %s",
                     reply->problem ? reply->problem : "its DaemonSet is gone");
    else
        probe_pass(probe);
}

static void on_pods_listed(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const Settings *settings = probe->settings;
    const Search *search = probe->memory;
    const AgentPod *own = &search->own;
    probe->stream = NULL;
    if (reply->problem) {
        probe_answer(probe, ANSWER_ERROR, "cannot list the node's pods to find the pool: %s", reply->problem);
    } else if (settings->pool && own->name[0] && !streq(own->daemonset, search->first.daemonset)) {
        probe_answer(
            probe, ANSWER_NO,
            "this agent stands aside for pod %s, because the DaemonSets %s and %s both select this node; "
            "give each node one pool",
            search->first.name, search->first.daemonset, own->daemonset);
    } else {
        CLEANUP(free)
        char *path = kube_daemonset_path(own->name[0] ? own->namespace : settings->ds_namespace, NULL);
        /* Without pools, only its own is of interest. */
        CLEANUP(free)
        char *field = xasprintf("metadata.name=%s", own->name[0] ? own->daemonset : settings->ds_name);
        path = kube_with(TAKE(path), "fieldSelector", settings->pool ? NULL : field);
        probe->stream = kube_list(probe->site->kube, &(KubeStreamRequest){.path = path,
                                                                          .on_object = on_daemonset,
                                                                          .on_done = on_daemonsets_listed,
                                                                          .userdata = probe});
    }
}

void probe_pool(Probe *probe)
{
    CLEANUP(free) char *uid = kube_own_pod_uid();
    Search *search = probe->memory = xcalloc(1, sizeof(*search));
    search->own_uid = id_from(uid);
    CLEANUP(free)
    char *path =
        kube_pods_path(probe->settings->node_id, "status.phase!=Succeeded,status.phase!=Failed", NULL);
    probe->stream =
        kube_list(probe->site->kube,
                  &(KubeStreamRequest){
                      .path = path, .on_object = on_pod, .on_done = on_pods_listed, .userdata = probe});
}
