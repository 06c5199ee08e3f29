#include "cli/cluster/agents.h"

#include "base/array.h"
#include "base/text.h"
#include "cli/cluster/requests.h"
#include "kube/paths.h"
#include "kube/pod.h"

/* For more nodes than this, one list of all pods is quicker than one for each. */
#define SEARCHED_ONE_BY_ONE_MAX 20

char *agents_path(const Session *session)
{
    const char *release = cJSON_GetStringValue(
        json_member(json_at(session->daemonset, "spec.template.metadata.labels"), KEY_AGENT_OF));
    CLEAR(strmap_clear) StrMap labels = json_strmap(json_at(session->daemonset, "spec.selector.matchLabels"));
    CLEAR(buffer_clear) Buffer selector = {0};
    if (release)
        buffer_printf(&selector, KEY_AGENT_OF "=%s", release);
    else
        FOR_EACH (label, labels.pairs, labels.count)
            buffer_printf(&selector, "%s%s=%s", selector.length > 0 ? "," : "", label->key, label->value);
    return kube_with(kube_path("/api/v1", session->given.ds_namespace, "pods", NULL), "labelSelector",
                     selector.data);
}

static int compare_node_with_pod(const void *node, const void *pod)
{
    return strcmp(node, ((const AgentPod *)pod)->node);
}

/* Where the node's pods are, or belong. */
static size_t position(const Agents *agents, const char *node)
{
    return ARRAY_POSITION(agents->pods, agents->count, node, compare_node_with_pod);
}

static void remove_pod(Agents *agents, const Pod *pod)
{
    for (size_t at = position(agents, pod->node);
         at < agents->count && streq(agents->pods[at].node, pod->node); at++) {
        AgentPod *old = &agents->pods[at];
        if (!streq(old->uid.text, pod->uid))
            continue;
        free(old->node);
        free(old->name);
        ARRAY_REMOVE(agents->pods, agents->count, old);
        return;
    }
}

static Variant *variant_of(Agents *agents, const char *namespace, const cJSON *container)
{
    static const char *const FIELDS[] = {"command", "args", "env", "envFrom"};
    uint64_t digest = text_hash(TEXT_HASH_START, namespace);
    FOR_EACH (field, FIELDS, ARRAY_SIZE(FIELDS)) {
        CLEANUP(free)
        char *text = json_member(container, *field) ? json_print(json_member(container, *field)) : NULL;
        digest = text_hash(digest, text ? text : *field);
    }
    FOR_EACH (variant, agents->variants, agents->variant_count)
        if ((*variant)->digest == digest)
            return *variant;

    Variant *variant = xcalloc(1, sizeof(*variant));
    *variant = (Variant){digest, xstrdup(namespace), must(cJSON_Duplicate(container, true))};
    return *ARRAY_APPEND(agents->variants, agents->variant_count, variant);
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
    const cJSON *container = agent_container(json_member(object, "spec")),
                *state = state_of(object, container);
    remove_pod(agents, &pod);
    if (!container || !pod.node[0] || streq(event, "DELETED"))
        return true;

    AgentPod added = {.uid = id_from(pod.uid),
                      .node = xstrdup(pod.node),
                      .name = xstrdup(pod.name),
                      .running = json_member(state, "running") && !pod.finished,
                      .ready = pod.ready,
                      .is_kured = pod_runs_kured(object),
                      .variant = variant_of(agents, pod.namespace, container)};
    TEXT_COPY(added.state, json_string_or(state, "waiting.reason",
                                          json_member(state, "terminated")
                                              ? json_string_or(state, "terminated.reason", "Terminated")
                                              : json_string_or(object, "status.phase", "Pending")));
    ARRAY_INSERT(agents->pods, agents->count, position(agents, pod.node), added);
    return true;
}

/* Takes `path`. */
static int list_pods(Agents *agents, const Session *session, char *path, Id *ret_version, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    int r = list_now(session->kube, (KubeStreamRequest){path, KUBE_WHOLE, agents_on_pod, .userdata = agents},
                     &list, err);
    free(path);
    agents->listed = r >= 0;
    if (ret_version)
        *ret_version = id_from(json_string(list, "metadata.resourceVersion"));
    return r < 0 ? error_wrap(err, "cannot list the agents' pods") : 0;
}

int agents_list(Agents *agents, const Session *session, Id *ret_version, Error *err)
{
    return list_pods(agents, session, agents_path(session), ret_version, err);
}

int agents_search(Agents *agents, const Session *session, const StrList *nodes, Error *err)
{
    if (nodes->count > SEARCHED_ONE_BY_ONE_MAX)
        return list_pods(agents, session, kube_path("/api/v1", NULL, "pods", NULL), NULL, err);
    FOR_EACH (node, nodes->items, nodes->count)
        if (list_pods(agents, session, kube_pods_path(*node, NULL, NULL), NULL, err) < 0)
            return err->code;
    return 0;
}

void agents_read_settings(Agents *agents, const Session *session)
{
    FOR_EACH (each, agents->variants, agents->variant_count) {
        Variant *variant = *each;
        variant->launch = launch_read(session->kube, variant->namespace, variant->container);
        variant->settings = launch_settings(&variant->launch);
    }
}

void agents_clear(Agents *agents)
{
    FOR_EACH (pod, agents->pods, agents->count) {
        free(pod->node);
        free(pod->name);
    }
    FOR_EACH (variant, agents->variants, agents->variant_count) {
        free((*variant)->namespace);
        cJSON_Delete((*variant)->container);
        launch_clear(&(*variant)->launch);
        settings_free((*variant)->settings);
        free(*variant);
    }
    free(agents->pods);
    free(agents->variants);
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
