#include "cli/cluster/daemonset.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/cluster/requests.h"
#include "cli/cluster/running_agent.h"
#include "kube/paths.h"
#include "options/flags.h"

static void fill_in(char **slot, const char *value)
{
    if (!*slot)
        *slot = xstrdup(value);
}

static int find_daemonset(Session *session, Error *err)
{
    CLEANUP(settings_free) Settings *agent = NULL;
    if (session->in_pod && running_agent_settings(&agent, err) >= 0) {
        session->lock_located = !session->given.ds_name;
        fill_in(&session->given.ds_name, agent->ds_name);
        fill_in(&session->given.ds_namespace, agent->ds_namespace);
        fill_in(&session->given.lock_annotation, agent->lock_annotation);
        return 0;
    }

    CLEANUP(free)
    char *field = session->given.ds_name ? xasprintf("metadata.name=%s", session->given.ds_name) : NULL;
    CLEANUP(free)
    char *path = kube_with(kube_daemonset_path(session->given.ds_namespace, NULL),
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
    if (names[0] && items->child->next)
        return error_set(err, -ENOTUNIQ,
                         "several DaemonSets fit:%s; name the agent's with --ds-name and --ds-namespace",
                         names);
    if (!names[0])
        return error_set(
            err, -ENOENT,
            "no DaemonSet matches %s in %s%s; check the context, or name the agent's with --ds-name "
            "and --ds-namespace",
            field ? field : KEY_AGENT "=true",
            session->given.ds_namespace ? "the namespace " : "this cluster",
            session->given.ds_namespace ? session->given.ds_namespace : "");
    fill_in(&session->given.ds_name, json_string_or(items->child, "metadata.name", ""));
    fill_in(&session->given.ds_namespace, json_string_or(items->child, "metadata.namespace", ""));
    return 0;
}

static int read_daemonset(Session *session, Error *err)
{
    const Arguments *given = &session->given;
    CLEANUP(free) char *path = kube_daemonset_path(given->ds_namespace, given->ds_name);
    cJSON_Delete(TAKE(session->daemonset));
    if (request_now(session->kube, (KubeRequest){.path = path}, &session->daemonset, err) < 0)
        return error_wrap(err, "cannot read DaemonSet %s/%s", given->ds_namespace, given->ds_name);
    return 0;
}

/* Whether agents that were installed by the chart have their lock on the DaemonSet that is named. If so, the
 * name becomes that of their own. */
static bool find_agents_of_lock(Session *session)
{
    Error ignored;
    Arguments *given = &session->given;
    CLEANUP(free) char *path = kube_with(kube_daemonset_path(NULL, NULL), "labelSelector", KEY_AGENT "=true");
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    if (request_now(session->kube, (KubeRequest){.path = path}, &list, &ignored) < 0)
        return false;
    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(list, "items")) {
        const char *namespace = json_string_or(item, "metadata.namespace", "");
        CLEAR(launch_clear)
        Launch launch =
            launch_read(session->kube, namespace, agent_container(json_at(item, "spec.template.spec")));
        if (streq(launch_value(&launch, "ds-name"), given->ds_name) &&
            streq(launch_value(&launch, "ds-namespace"), given->ds_namespace)) {
            str_replace(&given->ds_name, json_string_or(item, "metadata.name", ""));
            str_replace(&given->ds_namespace, namespace);
            return true;
        }
    }
    return false;
}

int read_named_daemonset(Session *session, Error *err)
{
    const Arguments *given = &session->given;
    if ((!(given->ds_name && given->ds_namespace) && find_daemonset(session, err) < 0) ||
        read_daemonset(session, err) < 0)
        return err->code;

    const cJSON *template = json_at(session->daemonset, "spec.template");
    bool has_agent = agent_container(json_member(template, "spec"));
    if (session->lock_located ||
        (has_agent && !((session->accepts & NEEDS_ROTA) && pod_runs_kured(template))))
        return 0;
    if (find_agents_of_lock(session))
        return read_daemonset(session, err);
    return error_set(err, -EINVAL, "DaemonSet %s/%s %s; name rota's with --ds-name and --ds-namespace",
                     given->ds_namespace, given->ds_name,
                     has_agent ? "runs kured, which would ignore this" : "runs no agent of rota");
}

int check_named_daemonset(Session *session, Error *err)
{
    int r = session->given.ds_name || session->given.ds_namespace ? read_named_daemonset(session, err) : 0;
    return r == -ENOTUNIQ ? 0 : r;
}

Launch daemonset_launch(const Session *session)
{
    return launch_read(session->kube, session->given.ds_namespace,
                       agent_container(json_at(session->daemonset, "spec.template.spec")));
}

/* The agents of a pool, or of a release that shares a lock, look at another DaemonSet than their own. */
static int follow_to_lock(Session *session, Error *err)
{
    Arguments *given = &session->given;
    CLEAR(launch_clear) Launch launch = daemonset_launch(session);
    const char *name = launch_value(&launch, "ds-name"), *namespace = launch_value(&launch, "ds-namespace");
    const char *annotation = launch_value(&launch, "lock-annotation");
    fill_in(&given->lock_annotation, annotation ? annotation : flag_find("lock-annotation")->fallback);
    session->lock_located = true;
    if (!agent_container(json_at(session->daemonset, "spec.template.spec")) || !name || !namespace ||
        (streq(name, given->ds_name) && streq(namespace, given->ds_namespace)))
        return 0;

    fprintf(stderr, "rota: the agents of %s/%s have their lock on DaemonSet %s/%s\n", given->ds_namespace,
            given->ds_name, namespace, name);
    str_replace(&given->ds_name, name);
    str_replace(&given->ds_namespace, namespace);
    return read_daemonset(session, err);
}

int read_lock(Session *session, Lock *ret, Error *err)
{
    if (read_named_daemonset(session, err) < 0 ||
        (!session->lock_located && follow_to_lock(session, err) < 0))
        return err->code;
    return lock_decode(session->daemonset, session->given.lock_annotation, ret, err);
}

char *session_lock_name(const Session *session)
{
    return lock_name_new(session->given.ds_namespace, session->given.ds_name, session->given.lock_annotation);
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
        r = patch_now(session->kube, kube_daemonset_path(session->given.ds_namespace, session->given.ds_name),
                      lock_encode(&lock, session->given.lock_annotation, lock.max_owners), err);
    }
    return r < 0 ? error_wrap(err, "cannot change DaemonSet %s/%s", session->given.ds_namespace,
                              session->given.ds_name)
                 : 1;
}

int annotate_daemonset(Session *session, const char *key, const char *value, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *patch = json_new_object();
    cJSON *metadata = json_ensure_object(patch, "metadata");
    json_add_string(json_ensure_object(metadata, "annotations"), key, value);
    /* A label of that name counts too, and has no end. */
    if (!value || steering_parse(value, 0).until != NEVER)
        json_add_string(json_ensure_object(metadata, "labels"), key, NULL);
    if (patch_now(session->kube, kube_daemonset_path(session->given.ds_namespace, session->given.ds_name),
                  json_print(patch), err) < 0)
        return error_wrap(err, "cannot change DaemonSet %s/%s", session->given.ds_namespace,
                          session->given.ds_name);
    return 0;
}
