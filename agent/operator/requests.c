#include "operator/requests.h"

#include "base/loop.h"
#include "base/text.h"
#include "kube/paths.h"
#include "kube/stream.h"
#include "operator/running_agent.h"
#include "options/options.h"

/* kubectl may have to log in first. */
#define REQUEST_TIMEOUT (1 * MINUTES)
#define CONFLICTS_MAX 20
#define DEFAULT_LOCK_ANNOTATION "weave.works/kured-node-lock"

typedef struct Pending {
    bool done;
    int result;
    cJSON *body;
    Error *err;
    void (*visit)(const Node *node, void *userdata);
    void *userdata;
} Pending;

static void on_reply(const KubeReply *reply, void *userdata)
{
    Pending *pending = userdata;
    pending->done = true;
    if (reply->problem)
        pending->result = error_set(pending->err,
                                    reply->status == 404   ? -ENOENT
                                    : reply->status == 409 ? -EAGAIN
                                                           : -EIO,
                                    "%s", reply->problem);
    else
        pending->body = must(cJSON_Duplicate(reply->body, true));
}

int request_now(Kube *kube, KubeRequest request, cJSON **ret, Error *err)
{
    Pending pending = {.err = err};
    request.timeout = REQUEST_TIMEOUT;
    request.on_done = on_reply;
    request.userdata = &pending;
    kube_start(kube, &request);
    loop_run_until(&pending.done);
    if (ret && pending.result >= 0)
        *ret = TAKE(pending.body);
    cJSON_Delete(pending.body);
    return pending.result;
}

static bool on_listed_node([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Pending *pending = userdata;
    CLEAR(node_clear) Node node = {0};
    if (node_decode(object, &node, pending->err) < 0)
        return false;
    pending->visit(&node, pending->userdata);
    return true;
}

int list_nodes(Session *session, KubeView view, void (*visit)(const Node *node, void *userdata),
               void *userdata, Id *ret_version, Error *err)
{
    Pending pending = {.err = err, .visit = visit, .userdata = userdata};
    CLEANUP(free) char *path = kube_node_path(NULL);
    kube_list(session->kube, &(KubeStreamRequest){.path = path,
                                                  .view = view,
                                                  .on_object = on_listed_node,
                                                  .on_done = on_reply,
                                                  .userdata = &pending});
    loop_run_until(&pending.done);
    if (ret_version)
        *ret_version = id_from(json_string(pending.body, "metadata.resourceVersion"));
    cJSON_Delete(pending.body);
    return pending.result < 0 ? error_wrap(err, "cannot list the Nodes") : 0;
}

static void on_slept(void *done)
{
    *(bool *)done = true;
}

void sleep_on_loop(Usec duration)
{
    bool done = false;
    CLEANUP(timer_free) Timer *timer = timer_new(on_slept, &done);
    timer_set_after(timer, duration);
    loop_run_until(&done);
}

static void fill_in(char **slot, const char *value)
{
    if (!*slot)
        *slot = xstrdup(value);
}

static int find_daemonset(Session *session, Error *err)
{
    CLEANUP(settings_free) Settings *agent = NULL;
    if (session->in_pod && running_agent_settings(&agent, err) >= 0) {
        fill_in(&session->ds_name, agent->ds_name);
        fill_in(&session->ds_namespace, agent->ds_namespace);
        fill_in(&session->lock_annotation, agent->lock_annotation);
        return 0;
    }

    CLEANUP(free) char *field = session->ds_name ? xasprintf("metadata.name=%s", session->ds_name) : NULL;
    CLEANUP(free)
    char *path = kube_with(kube_daemonset_path(session->ds_namespace, NULL),
                           field ? "fieldSelector" : "labelSelector", field ? field : KEY_AGENT "=true");
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    if (request_now(session->kube, (KubeRequest){.path = path, .view = KUBE_METADATA_LIST}, &list, err) < 0)
        return error_wrap(err,
                          "cannot find the agent's DaemonSet; name it with --ds-name and --ds-namespace");

    char names[400] = "";
    const cJSON *items = json_member(list, "items"), *item;
    cJSON_ArrayForEach (item, items)
        TEXT_FORMAT(names, "%s %s/%s", names, json_string_or(item, "metadata.namespace", ""),
                    json_string_or(item, "metadata.name", ""));
    if (cJSON_GetArraySize(items) != 1)
        return error_set(err, names[0] ? -EINVAL : -ENOENT,
                         "%s%s; name the agent's with --ds-name and --ds-namespace",
                         names[0] ? "several DaemonSets fit:" : "no DaemonSet matches ",
                         names[0] ? names
                         : field  ? field
                                  : KEY_AGENT "=true");
    fill_in(&session->ds_name, json_string_or(items->child, "metadata.name", ""));
    fill_in(&session->ds_namespace, json_string_or(items->child, "metadata.namespace", ""));
    return 0;
}

/* As the agent would read it: a variable overrides the flag. */
static const char *lock_annotation_of(const cJSON *daemonset)
{
    const char *annotation = DEFAULT_LOCK_ANNOTATION;
    const cJSON *container, *item;
    cJSON_ArrayForEach (container, json_at(daemonset, "spec.template.spec.containers")) {
        const cJSON *lists[] = {json_member(container, "command"), json_member(container, "args")};
        FOR_EACH (list, lists, ARRAY_SIZE(lists))
            cJSON_ArrayForEach (item, *list) {
                const char *value = streq(cJSON_GetStringValue(item), "--lock-annotation")
                                        ? cJSON_GetStringValue(item->next)
                                        : after_prefix(cJSON_GetStringValue(item), "--lock-annotation=");
                annotation = value ? value : annotation;
            }
        cJSON_ArrayForEach (item, json_member(container, "env"))
            if (streq(json_string(item, "name"), "KURED_LOCK_ANNOTATION"))
                annotation = json_string_or(item, "value", annotation);
    }
    return annotation;
}

int read_lock(Session *session, Lock *ret, Error *err)
{
    if (!(session->ds_name && session->ds_namespace) && find_daemonset(session, err) < 0)
        return err->code;
    CLEANUP(free) char *path = kube_daemonset_path(session->ds_namespace, session->ds_name);
    CLEANUP(cJSON_Delete) cJSON *daemonset = NULL;
    if (request_now(session->kube, (KubeRequest){.path = path}, &daemonset, err) < 0)
        return error_wrap(err, "cannot read DaemonSet %s/%s", session->ds_namespace, session->ds_name);
    fill_in(&session->lock_annotation, lock_annotation_of(daemonset));
    return lock_decode(daemonset, session->lock_annotation, ret, err);
}

int read_node(Kube *kube, const char *name, Node *ret, Error *err)
{
    CLEANUP(free) char *path = kube_node_path(name);
    CLEANUP(cJSON_Delete) cJSON *json = NULL;
    if (request_now(kube, (KubeRequest){.path = path}, &json, err) < 0 || node_decode(json, ret, err) < 0)
        return error_wrap(err, "cannot read Node %s", name);
    return 0;
}

/* Takes `path` and `body`. */
static int patch_now(Session *session, char *path, char *body, Error *err)
{
    int r = request_now(
        session->kube,
        (KubeRequest){.path = path, .body = body, .patch_type = KUBE_MERGE_PATCH, .view = KUBE_METADATA},
        NULL, err);
    free(path);
    free(body);
    return r;
}

int edit_node(Session *session, const char *name, NodeEdit *edit, Error *err)
{
    int r = -EAGAIN;
    for (int i = 0; r == -EAGAIN && i < CONFLICTS_MAX; i++) {
        CLEAR(node_clear) Node node = {0};
        if (read_node(session->kube, name, &node, err) < 0)
            return err->code;
        CLEAR(node_patch_clear) NodePatch patch = node_patch_for(&node);
        r = edit(session, &node, &patch, err);
        if (r <= 0)
            return r;
        r = patch_now(session, kube_node_path(name), node_patch_encode(&patch), err);
    }
    return r < 0 ? error_wrap(err, "cannot change Node %s", name) : 1;
}

int edit_lock(Session *session, LockEdit *edit, const void *userdata, Error *err)
{
    int r = -EAGAIN;
    for (int i = 0; r == -EAGAIN && i < CONFLICTS_MAX; i++) {
        CLEAR(lock_clear) Lock lock = {0};
        if (read_lock(session, &lock, err) < 0)
            return err->code;
        if (edit(&lock, userdata) == 0)
            return 0;
        r = patch_now(session, kube_daemonset_path(session->ds_namespace, session->ds_name),
                      lock_encode(&lock, session->lock_annotation, lock.max_owners), err);
    }
    return r < 0 ? error_wrap(err, "cannot change DaemonSet %s/%s", session->ds_namespace, session->ds_name)
                 : 1;
}

int annotate_daemonset(Session *session, const char *key, const char *value, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *patch = json_new_object();
    cJSON *metadata = json_ensure_object(patch, "metadata");
    json_add_string(json_ensure_object(metadata, "annotations"), key, value);
    /* A label of that name counts too. */
    if (!value)
        json_add_string(json_ensure_object(metadata, "labels"), key, NULL);
    if (patch_now(session, kube_daemonset_path(session->ds_namespace, session->ds_name), json_print(patch),
                  err) < 0)
        return error_wrap(err, "cannot change DaemonSet %s/%s", session->ds_namespace, session->ds_name);
    return 0;
}
