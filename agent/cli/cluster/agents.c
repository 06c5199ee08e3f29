#include "cli/cluster/agents.h"

#include "base/array.h"
#include "base/text.h"
#include "cli/cluster/requests.h"
#include "kube/paths.h"
#include "kube/pod.h"
#include "options/settings_record.h"

/* For more nodes than this, one list of all pods is quicker than one for each. */
#define SEARCHED_ONE_BY_ONE_MAX 20
/* Enough to find one that has published, without a list of every agent for every verb. */
#define PODS_SAMPLED "20"

const cJSON *agent_container(const cJSON *pod)
{
    const cJSON *container, *variable;
    cJSON_ArrayForEach (container, json_at(pod, "spec.containers")) {
        const cJSON *command = json_member(container, "command"), *second = cJSON_GetArrayItem(command, 1);
        const char *program = cJSON_GetStringValue(cJSON_GetArrayItem(command, 0));
        const char *first_argument =
            cJSON_GetStringValue(second ? second : cJSON_GetArrayItem(json_member(container, "args"), 0));
        bool is_rota = program && (streq(after_last_slash(program), "rota") ||
                                   streq(after_last_slash(program), "kured"));
        cJSON_ArrayForEach (variable, json_member(container, "env"))
            is_rota |= streq(json_string(variable, "name"), "KURED_NODE_ID");
        if (is_rota && (!first_argument || first_argument[0] == '-'))
            return container;
    }
    return NULL;
}

bool pod_runs_kured(const cJSON *pod)
{
    const char *rest =
        after_prefix(after_last_slash(json_string_or(agent_container(pod), "image", "")), "kured");
    return rest && strchr(":@", *rest) && !json_member(json_at(pod, "metadata.labels"), KEY_AGENT_OF);
}

static char *pods_path(const cJSON *daemonset)
{
    const char *release =
        cJSON_GetStringValue(json_member(json_at(daemonset, "spec.template.metadata.labels"), KEY_AGENT_OF));
    CLEAR(strmap_clear) StrMap labels = json_strmap(json_at(daemonset, "spec.selector.matchLabels"));
    CLEAR(buffer_clear) Buffer selector = {0};
    if (release)
        buffer_printf(&selector, KEY_AGENT_OF "=%s", release);
    else
        FOR_EACH (label, labels.pairs, labels.count)
            buffer_printf(&selector, "%s%s=%s", selector.length > 0 ? "," : "", label->key, label->value);
    return kube_with(kube_path("/api/v1", json_string(daemonset, "metadata.namespace"), "pods", NULL),
                     "labelSelector", selector.data);
}

char *agents_path(const Session *session)
{
    return pods_path(session->daemonset);
}

static const char *record_of(const cJSON *pod)
{
    return cJSON_GetStringValue(json_member(json_at(pod, "metadata.annotations"), KEY_SETTINGS));
}

Settings *agents_shared_settings(Kube *kube, const cJSON *daemonset)
{
    Error ignored;
    Settings *settings = NULL;
    CLEANUP(free) char *path = kube_with(pods_path(daemonset), "limit", PODS_SAMPLED);
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    if (request_now(kube, (KubeRequest){.path = path, .view = KUBE_METADATA_LIST}, &list, &ignored) < 0)
        return NULL;
    const cJSON *pod;
    cJSON_ArrayForEach (pod, json_member(list, "items"))
        if (record_of(pod) && settings_decode(record_of(pod), &settings, &ignored) >= 0)
            break;
    return settings;
}

static int compare_node_with_pod(const void *node, const void *pod)
{
    return strcmp(node, ((const AgentPod *)pod)->node);
}

/* The index of the node's first pod, or where that would be inserted. */
static size_t position(const Agents *agents, const char *node)
{
    return ARRAY_POSITION(agents->pods, agents->count, node, compare_node_with_pod);
}

static void pod_clear(AgentPod *pod)
{
    free(pod->node);
    free(pod->name);
    free(pod->daemonset);
}

static void remove_pod(Agents *agents, const Pod *pod)
{
    for (size_t at = position(agents, pod->node);
         at < agents->count && streq(agents->pods[at].node, pod->node); at++) {
        AgentPod *old = &agents->pods[at];
        if (!streq(old->uid.text, pod->uid))
            continue;
        pod_clear(old);
        ARRAY_REMOVE(agents->pods, agents->count, old);
        return;
    }
}

static Published *find_or_add_published(Agents *agents, const char *record)
{
    FOR_EACH (known, agents->published, agents->published_count)
        if (streq((*known)->record, record))
            return *known;
    Published *published = xcalloc(1, sizeof(*published));
    published->record = xstrdup(record);
    return *ARRAY_APPEND(agents->published, agents->published_count, published);
}

static const cJSON *state_of(const cJSON *pod, const cJSON *container)
{
    const cJSON *status;
    cJSON_ArrayForEach (status, json_at(pod, "status.containerStatuses"))
        if (streq(json_string(status, "name"), json_string(container, "name")))
            return json_member(status, "state");
    return NULL;
}

bool agents_on_pod(const char *event, const cJSON *object, void *userdata)
{
    Agents *agents = userdata;
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    const cJSON *container = agent_container(object), *state = state_of(object, container);
    remove_pod(agents, &pod);
    if (!container || !pod.node[0] || streq(event, "DELETED"))
        return true;

    AgentPod added = {.uid = id_from(pod.uid),
                      .node = xstrdup(pod.node),
                      .name = xstrdup(pod.name),
                      .daemonset = xstrdup(pod.daemonset),
                      .created = pod.creation_time,
                      .running = json_member(state, "running") && !pod.finished,
                      .ready = pod.ready,
                      .is_kured = pod_runs_kured(object),
                      .published = find_or_add_published(agents, record_of(object))};
    TEXT_COPY(added.state, json_string_or(state, "waiting.reason",
                                          json_member(state, "terminated")
                                              ? json_string_or(state, "terminated.reason", "Terminated")
                                              : json_string_or(object, "status.phase", "Pending")));
    ARRAY_INSERT(agents->pods, agents->count, position(agents, pod.node), added);
    return true;
}

/* Takes `path`. */
static int list_pods(Agents *agents, const Session *session, char *path, Error *err)
{
    int r = list_now(session->kube, (KubeStreamRequest){path, KUBE_WHOLE, agents_on_pod, .userdata = agents},
                     err);
    free(path);
    agents->listed = r >= 0;
    return r < 0 ? error_wrap(err, "cannot list the agents' pods") : 0;
}

int agents_list(Agents *agents, const Session *session, Error *err)
{
    return list_pods(agents, session, agents_path(session), err);
}

int agents_search(Agents *agents, const Session *session, const StrList *nodes, Error *err)
{
    if (nodes->count > SEARCHED_ONE_BY_ONE_MAX)
        return list_pods(agents, session, kube_path("/api/v1", NULL, "pods", NULL), err);
    FOR_EACH (node, nodes->items, nodes->count)
        if (list_pods(agents, session, kube_pods_path(*node, NULL, NULL), err) < 0)
            return err->code;
    return 0;
}

void agents_read_settings(Agents *agents)
{
    FOR_EACH (each, agents->published, agents->published_count) {
        Published *published = *each;
        if (!published->record)
            error_fill(&published->problem, -ENOENT,
                       "it has published none: it is starting, it is older than 0.3.0, or its log says why");
        else if (settings_decode(published->record, &published->settings, &published->problem) < 0)
            published->settings = NULL;
    }
}

void agents_clear(Agents *agents)
{
    FOR_EACH (pod, agents->pods, agents->count)
        pod_clear(pod);
    FOR_EACH (published, agents->published, agents->published_count) {
        free((*published)->record);
        settings_free((*published)->settings);
        free(*published);
    }
    free(agents->pods);
    free(agents->published);
    *agents = (Agents){0};
}

const AgentPod *agents_find(const Agents *agents, const char *node)
{
    const AgentPod *found = NULL;
    for (size_t at = position(agents, node); at < agents->count && streq(agents->pods[at].node, node); at++)
        found = found && found->running && !found->is_kured ? found : &agents->pods[at];
    return found;
}

bool agent_is_gone(const Agents *agents, const char *node, bool node_ready, char *line, size_t size)
{
    const AgentPod *pod = agents_find(agents, node);
    /* A kubelet that is down leaves its containers shown as running. */
    if (!agents->listed || (pod && pod->running && (pod->ready || node_ready)))
        return false;
    if (!pod)
        text_format(line, size, "the node has no agent's pod");
    else
        text_format(line, size, "the agent's pod %s is %s", pod->name,
                    pod->running ? "out of reach" : pod->state);
    return true;
}
