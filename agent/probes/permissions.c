/* Whether the agent's service account may do what it has to. */
#include "probes/internal.h"

typedef enum Scope {
    EVERYWHERE,
    OWN_DAEMONSET,
    DEFAULT_NAMESPACE,
} Scope;

static const struct Permission {
    const char *verb, *group, *resource, *subresource;
    Scope scope;
} NEEDED[] = {
    /* Without one of these a cycle fails before it changes anything, or only says less. */
    {"get", "", "nodes"},
    {"list", "", "nodes"},
    {"watch", "", "nodes"},
    {"patch", "", "nodes", "status"},
    {"watch", "apps", "daemonsets", .scope = OWN_DAEMONSET},
    {"patch", "apps", "daemonsets", .scope = OWN_DAEMONSET},
    {"create", "events.k8s.io", "events", .scope = DEFAULT_NAMESPACE},
#define FIRST_FOR_PREFLIGHT 7
    {"patch", "", "nodes"},
    {"list", "", "pods"},
    {"watch", "", "pods"},
    {"create", "", "pods", "eviction"},
    {"get", "apps", "daemonsets"},
};

static void review_next(Probe *probe);

static void on_review(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const struct Permission *needed = &NEEDED[probe->index++];
    probe->call = NULL;
    if (reply->problem) {
        probe_answer(probe, VERDICT_ERROR, "cannot check the agent's permissions: %s", reply->problem);
        return;
    }
    if (!json_is_true(reply->body, "status.allowed")) {
        char permission[64];
        TEXT_FORMAT(permission, "%s %s%s%s", needed->verb, needed->resource, needed->subresource ? "/" : "",
                    needed->subresource ? needed->subresource : "");
        TEXT_LIST_ADD(probe->found, permission);
    }

    if (probe->index < ARRAY_SIZE(NEEDED))
        review_next(probe);
    else if (probe->found[0])
        probe_answer(probe, VERDICT_NO,
                     "the agent's service account lacks these permissions, which its roles must grant: %s",
                     probe->found);
    else
        probe_pass(probe);
}

static void review_next(Probe *probe)
{
    const struct Permission *needed = &NEEDED[probe->index];
    CLEANUP(cJSON_Delete) cJSON *review = json_new_object();
    json_add_string(review, "apiVersion", "authorization.k8s.io/v1");
    json_add_string(review, "kind", "SelfSubjectAccessReview");
    cJSON *attributes = json_ensure_object(json_ensure_object(review, "spec"), "resourceAttributes");
    json_add_string(attributes, "verb", needed->verb);
    json_add_string(attributes, "group", needed->group);
    json_add_string(attributes, "resource", needed->resource);
    json_add_string(attributes, "subresource", needed->subresource);
    if (needed->scope != EVERYWHERE)
        json_add_string(attributes, "namespace",
                        needed->scope == OWN_DAEMONSET ? probe->settings->ds_namespace : "default");
    if (needed->scope == OWN_DAEMONSET)
        json_add_string(attributes, "name", probe->settings->ds_name);
    CLEANUP(free) char *body = json_print(review);
    probe->call = kube_start(probe->site->kube,
                             &(KubeRequest){.path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                            .body = body,
                                            .on_done = on_review,
                                            .userdata = probe});
}

void probe_permissions(Probe *probe)
{
    probe->index = FIRST_FOR_PREFLIGHT;
    review_next(probe);
}

void probe_all_permissions(Probe *probe)
{
    review_next(probe);
}
