#include "checks/permissions.h"

typedef enum Scope {
    EVERYWHERE,
    OWN_DAEMONSET,
    DEFAULT_NAMESPACE,
} Scope;

/* What goes wrong without a permission. */
typedef enum Need {
    NEEDED_AFTER_CORDON, /* A node is drained for nothing. */
    NEEDED_TO_START,     /* No cycle begins. */
    NEEDED_TO_REPORT,    /* The agent says less, or hears later. */
} Need;

/* In the order of their need. */
static const struct Permission {
    const char *verb, *group, *resource;
    Need need;
    Scope scope;
} NEEDED[] = {
    {"patch", "", "nodes", NEEDED_AFTER_CORDON},
    {"list", "", "pods", NEEDED_AFTER_CORDON},
    {"watch", "", "pods", NEEDED_AFTER_CORDON},
    {"create", "", "pods/eviction", NEEDED_AFTER_CORDON},
    {"get", "apps", "daemonsets", NEEDED_AFTER_CORDON},
    {"list", "policy", "poddisruptionbudgets", NEEDED_AFTER_CORDON},
    {"list", "apps", "deployments", NEEDED_AFTER_CORDON},
    {"list", "apps", "statefulsets", NEEDED_AFTER_CORDON},
    {"list", "apps", "replicasets", NEEDED_AFTER_CORDON},
    {"list", "", "persistentvolumes", NEEDED_AFTER_CORDON},
    {"list", "admissionregistration.k8s.io", "validatingwebhookconfigurations", NEEDED_AFTER_CORDON},
    {"list", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", NEEDED_AFTER_CORDON},
    {"get", "", "services", NEEDED_AFTER_CORDON},
    {"get", "", "nodes", NEEDED_TO_START},
    {"list", "", "nodes", NEEDED_TO_START},
    {"patch", "apps", "daemonsets", NEEDED_TO_START, OWN_DAEMONSET},
    {"list", "apps", "daemonsets", NEEDED_TO_REPORT},
    {"watch", "", "nodes", NEEDED_TO_REPORT},
    {"patch", "", "nodes/status", NEEDED_TO_REPORT},
    {"watch", "apps", "daemonsets", NEEDED_TO_REPORT, OWN_DAEMONSET},
    {"create", "events.k8s.io", "events", NEEDED_TO_REPORT, DEFAULT_NAMESPACE},
};

/* `probe->index` has a bit for each row that is still in doubt. */
#define EVERY_ROW (((size_t)1 << ARRAY_SIZE(NEEDED)) - 1)

static const struct Permission *first_in_doubt(const Probe *probe)
{
    return &NEEDED[__builtin_ctzl(probe->index)];
}

static void review_next(Probe *probe);

static void on_review(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    const struct Permission *needed = first_in_doubt(probe);
    size_t row = (size_t)1 << (needed - NEEDED);
    probe->call = NULL;
    if (reply->problem) {
        probe_answer(probe, VERDICT_ERROR, "cannot check the agent's permissions: %s", reply->problem);
        return;
    }
    if (!json_is_true(reply->body, "status.allowed")) {
        char permission[64];
        TEXT_FORMAT(permission, "%s %s", needed->verb, needed->resource);
        TEXT_LIST_ADD(probe->found, permission);
        /* The roles have to change, so name all that they lack. */
        probe->index = EVERY_ROW & ~(row - 1);
    }
    probe->index &= ~row;
    review_next(probe);
}

static void review(Probe *probe, const struct Permission *needed)
{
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

static void review_next(Probe *probe)
{
    if (probe->index)
        review(probe, first_in_doubt(probe));
    else if (probe->found[0])
        probe_answer(probe, VERDICT_NO,
                     "the agent's service account lacks these permissions, which its roles must grant: %s",
                     probe->found);
    else
        probe_pass(probe);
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
    for (size_t row = 0; row < ARRAY_SIZE(NEEDED); row++)
        if (rules_grant(rules, &NEEDED[row]))
            probe->index &= ~((size_t)1 << row);
    review_next(probe);
}

static void check_permissions(Probe *probe, Need least)
{
    for (size_t row = 0; row < ARRAY_SIZE(NEEDED) && NEEDED[row].need <= least; row++)
        probe->index |= (size_t)1 << row;
    /* In a namespace that does not exist, only cluster-wide rules apply. */
    const char *body = "{\"apiVersion\":\"authorization.k8s.io/v1\",\"kind\":\"SelfSubjectRulesReview\","
                       "\"spec\":{\"namespace\":\"rota-no-such-namespace\"}}";
    probe->call = kube_start(probe->site->kube,
                             &(KubeRequest){.path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
                                            .body = body,
                                            .on_done = on_rules,
                                            .userdata = probe});
}

void probe_permissions(Probe *probe)
{
    check_permissions(probe, NEEDED_AFTER_CORDON);
}

void probe_roles(Probe *probe)
{
    check_permissions(probe, NEEDED_TO_START);
}

void probe_all_permissions(Probe *probe)
{
    check_permissions(probe, NEEDED_TO_REPORT);
}
