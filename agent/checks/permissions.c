#include "checks/permissions.h"

#include "kube/paths.h"
#include "records/tools.h"

#define ADMISSION "admissionregistration.k8s.io"
/* In a namespace that does not exist, only cluster-wide rules apply. */
#define NO_NAMESPACE "rota-no-such-namespace"
#define PERMISSIONS_MAX 32

typedef struct Permission {
    const char *verb, *group, *resource;
    const char *namespace, *name; /* NULL for all. */
    bool by_role;                 /* The chart grants it in that namespace alone. */
    bool settled;                 /* It is granted, missing or not needed. */
} Permission;

typedef struct Review {
    Permission permissions[PERMISSIONS_MAX];
    size_t count;
    bool with_roles;
    const char *rules_read_in; /* The namespace. */
} Review;

/* Those of one namespace stand together. */
static void list_permissions(Review *review, const Settings *settings)
{
    const char *lock_namespace = settings->ds_namespace, *own_namespace = getenv("ROTA_POD_NAMESPACE");
    const Permission permissions[] = {
        {"get", "", "nodes"},
        {"list", "", "nodes"},
        {"watch", "", "nodes"},
        {"patch", "", "nodes"},
        {"patch", "", "nodes/status"},
        {"list", "", "pods"},
        {"watch", "", "pods"},
        {"create", "", "pods/eviction"},
        {"get", "apps", "daemonsets"},
        {"list", "apps", "daemonsets"},
        {"list", "policy", "poddisruptionbudgets"},
        {"watch", "policy", "poddisruptionbudgets"},
        {"list", "apps", "deployments"},
        {"list", "apps", "statefulsets"},
        {"list", "apps", "replicasets"},
        {"list", "", "persistentvolumes"},
        {"list", ADMISSION, "validatingwebhookconfigurations"},
        {"list", ADMISSION, "mutatingwebhookconfigurations"},
        {"get", "", "services"},
        {"get", "", "configmaps", "kube-system", AUTOSCALER_STATUS},
        {"get", "", "namespaces", LEASE_NAMESPACE, LEASE_NAMESPACE},
        {"patch", "apps", "deployments", .settled = !settings->surge_single_replicas},
        {"list", "", "persistentvolumeclaims", .settled = !settings->surge_single_replicas},
        {"watch", "apps", "daemonsets", lock_namespace, settings->ds_name, .by_role = true},
        {"patch", "apps", "daemonsets", lock_namespace, settings->ds_name, .by_role = true},
        {"patch", "", "pods/status", own_namespace, .by_role = true, .settled = is_empty(own_namespace)},
        {"create", "events.k8s.io", "events", "default", .by_role = true},
    };
    _Static_assert(ARRAY_SIZE(permissions) <= PERMISSIONS_MAX, "raise PERMISSIONS_MAX");
    FOR_EACH (permission, permissions, ARRAY_SIZE(permissions))
        review->permissions[review->count++] = *permission;
}

static Permission *first_in_doubt(Review *review)
{
    FOR_EACH (permission, review->permissions, review->count)
        if (!permission->settled && (review->with_roles || !permission->by_role))
            return permission;
    return NULL;
}

static const char *namespace_of_rules(const Permission *permission)
{
    return permission->by_role ? permission->namespace : NO_NAMESPACE;
}

static void go_on(Probe *probe);

/* Takes `spec`. */
static void send_review(Probe *probe, const char *kind, const char *resource, cJSON *spec,
                        KubeReplyFn *on_done)
{
    CLEANUP(cJSON_Delete) cJSON *object = json_new_object();
    json_add_string(object, "apiVersion", "authorization.k8s.io/v1");
    json_add_string(object, "kind", kind);
    cJSON_AddItemToObject(object, "spec", spec);
    CLEANUP(free) char *path = kube_path("/apis/authorization.k8s.io/v1", NULL, resource, NULL);
    CLEANUP(free) char *body = json_print(object);
    probe->call =
        kube_start(probe->site->kube, &(KubeRequest){path, body, .on_done = on_done, .userdata = probe});
}

static void on_access(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    Review *review = probe->memory;
    Permission *permission = first_in_doubt(review);
    probe->call = NULL;
    if (reply->problem) {
        probe_answer(probe, ANSWER_ERROR, "cannot check the agent's permissions: %s", reply->problem);
        return;
    }
    permission->settled = true;
    if (!json_is_true(reply->body, "status.allowed")) {
        char words[64];
        TEXT_FORMAT(words, "%s %s", permission->verb, permission->resource);
        TEXT_LIST_ADD(probe->found, words);
        /* The roles have to change, so name all that they lack. */
        review->with_roles = true;
    }
    go_on(probe);
}

static void ask_for_access(Probe *probe, const Permission *permission)
{
    cJSON *spec = json_new_object(), *attributes = json_ensure_object(spec, "resourceAttributes");
    CLEANUP(free) char *resource = xstrdup(permission->resource);
    char *subresource = resource;
    json_add_string(attributes, "verb", permission->verb);
    json_add_string(attributes, "group", permission->group);
    json_add_string(attributes, "resource", strsep(&subresource, "/"));
    json_add_string(attributes, "subresource", subresource);
    json_add_string(attributes, "namespace", permission->namespace);
    json_add_string(attributes, "name", permission->name);
    send_review(probe, "SelfSubjectAccessReview", "selfsubjectaccessreviews", spec, on_access);
}

static bool lists(const cJSON *rule, const char *field, const char *wanted)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(rule, field))
        if (streq(cJSON_GetStringValue(item), wanted))
            return true;
    return false;
}

static bool covers(const cJSON *rule, const char *field, const char *wanted)
{
    return lists(rule, field, wanted) || lists(rule, field, "*");
}

static bool rule_grants(const cJSON *rule, const Permission *permission)
{
    bool for_all_names = cJSON_GetArraySize(json_member(rule, "resourceNames")) == 0;
    return covers(rule, "verbs", permission->verb) && covers(rule, "apiGroups", permission->group) &&
           covers(rule, "resources", permission->resource) &&
           (for_all_names || (permission->name && lists(rule, "resourceNames", permission->name)));
}

static void on_rules(const KubeReply *reply, void *userdata)
{
    Probe *probe = userdata;
    Review *review = probe->memory;
    const cJSON *rule;
    probe->call = NULL;
    cJSON_ArrayForEach (rule, json_at(reply->body, "status.resourceRules"))
        FOR_EACH (permission, review->permissions, review->count)
            if (streq(namespace_of_rules(permission), review->rules_read_in) && rule_grants(rule, permission))
                permission->settled = true;
    go_on(probe);
}

static void read_rules(Probe *probe, const char *namespace)
{
    cJSON *spec = json_new_object();
    json_add_string(spec, "namespace", namespace);
    ((Review *)probe->memory)->rules_read_in = namespace;
    send_review(probe, "SelfSubjectRulesReview", "selfsubjectrulesreviews", spec, on_rules);
}

/* Rules prove a permission, but not its absence: some authorizers list none. The rest are asked one by one.
 */
static void go_on(Probe *probe)
{
    Review *review = probe->memory;
    const Permission *permission = first_in_doubt(review);
    if (permission && !streq(namespace_of_rules(permission), review->rules_read_in))
        read_rules(probe, namespace_of_rules(permission));
    else if (permission)
        ask_for_access(probe, permission);
    else if (probe->found[0])
        probe_answer(probe, ANSWER_NO,
                     "the agent's service account lacks these permissions, which its roles must grant: %s",
                     probe->found);
    else
        probe_pass(probe);
}

static void check_permissions(Probe *probe, bool with_roles)
{
    Review *review = probe->memory = xcalloc(1, sizeof(*review));
    review->with_roles = with_roles;
    list_permissions(review, probe->settings);
    go_on(probe);
}

void probe_cluster_permissions(Probe *probe)
{
    check_permissions(probe, false);
}

void probe_all_permissions(Probe *probe)
{
    check_permissions(probe, true);
}
