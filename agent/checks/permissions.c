/* Whether the agent's service account may do what it has to. */
#include "checks/internal.h"

typedef enum Scope {
    EVERYWHERE,
    OWN_DAEMONSET,
    DEFAULT_NAMESPACE,
} Scope;

/* The preflight reviews every row from the first of its own that is in doubt, so its rows come last. */
static const struct Permission {
    const char *verb, *group, *resource;
    Scope scope;
    bool preflight; /* Without any other, a cycle fails before it changes anything, or only says less. */
} NEEDED[] = {
    {"get", "", "nodes"},
    {"list", "", "nodes"},
    {"watch", "", "nodes"},
    {"patch", "", "nodes/status"},
    {"watch", "apps", "daemonsets", OWN_DAEMONSET},
    {"patch", "apps", "daemonsets", OWN_DAEMONSET},
    {"create", "events.k8s.io", "events", DEFAULT_NAMESPACE},
    {"patch", "", "nodes", .preflight = true},
    {"list", "", "pods", .preflight = true},
    {"watch", "", "pods", .preflight = true},
    {"create", "", "pods/eviction", .preflight = true},
    {"get", "apps", "daemonsets", .preflight = true},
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
        TEXT_FORMAT(permission, "%s %s", needed->verb, needed->resource);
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
    CLEANUP(free) char *resource = xstrdup(needed->resource);
    char *subresource = resource;
    json_add_string(attributes, "resource", strsep(&subresource, "/"));
    json_add_string(attributes, "subresource", subresource);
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

static bool lists(const cJSON *rule, const char *field, const char *wanted)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(rule, field))
        if (streq(cJSON_GetStringValue(item), wanted) || streq(cJSON_GetStringValue(item), "*"))
            return true;
    return false;
}

static bool rules_grant(const cJSON *rules, const struct Permission *needed)
{
    const cJSON *rule;
    cJSON_ArrayForEach (rule, rules)
        if (lists(rule, "verbs", needed->verb) && lists(rule, "apiGroups", needed->group) &&
            lists(rule, "resources", needed->resource) &&
            cJSON_GetArraySize(json_member(rule, "resourceNames")) == 0)
            return true;
    return false;
}

/* Rules prove a permission, but not its absence: some authorizers list none. Those are asked one by one. */
static void on_rules(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    probe->call = NULL;
    const cJSON *rules = json_at(reply->body, "status.resourceRules");
    for (probe->index = 0; probe->index < ARRAY_SIZE(NEEDED); probe->index++)
        if (NEEDED[probe->index].preflight && !rules_grant(rules, &NEEDED[probe->index])) {
            review_next(probe);
            return;
        }
    probe_pass(probe);
}

void probe_permissions(Probe *probe)
{
    /* In a namespace that does not exist, only cluster-wide rules apply. */
    const char *body = "{\"apiVersion\":\"authorization.k8s.io/v1\",\"kind\":\"SelfSubjectRulesReview\","
                       "\"spec\":{\"namespace\":\"rota-no-such-namespace\"}}";
    probe->call = kube_start(probe->site->kube,
                             &(KubeRequest){.path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
                                            .body = body,
                                            .on_done = on_rules,
                                            .userdata = probe});
}

void probe_all_permissions(Probe *probe)
{
    review_next(probe);
}
