#include "cli/cluster/daemonset.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/cluster/agents.h"
#include "cli/cluster/requests.h"
#include "kube/paths.h"
#include "options/flags.h"

static void fill_in(char **slot, const char *value)
{
    if (!*slot)
        *slot = xstrdup(value);
}

static int find_daemonset(Session *session, Error *err)
{
    const Settings *agent = session->own;
    if (agent) {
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
        return error_wrap(err, "cannot find the agent's DaemonSet%s",
                          err->code == -EACCES ? "; name it with --ds-name and --ds-namespace" : "");

    char names[400] = "";
    const cJSON *items = json_member(list, "items"), *item;
    cJSON_ArrayForEach (item, items)
        TEXT_FORMAT(names, "%s %s/%s", names, json_string_or(item, "metadata.namespace", ""),
                    json_string_or(item, "metadata.name", ""));
    if (names[0] && items->child->next)
        return error_set(err, -EEXIST,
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

/* The parts of a lock's name. All are NULL if it is unknown. */
typedef struct LockPlace {
    char *namespace, *daemonset, *annotation;
} LockPlace;

static void lock_place_clear(LockPlace *place)
{
    free(place->namespace);
}

/* Where the agents of `daemonset` have their lock. The chart's annotation comes first: it is there before any
 * agent has started, and a stolen agent cannot change it to send a pause astray. */
static LockPlace find_lock_of(Kube *kube, const cJSON *daemonset)
{
    CLEANUP(free)
    char *name =
        xstrdup(cJSON_GetStringValue(json_member(json_at(daemonset, "metadata.annotations"), KEY_LOCK_NAME)));
    CLEANUP(settings_free) Settings *agent = name ? NULL : agents_shared_settings(kube, daemonset);
    if (agent)
        name = lock_name_new(agent->ds_namespace, agent->ds_name, agent->lock_annotation);
    if (lock_name_daemonset_length(name) == 0)
        return (LockPlace){0};
    char *rest = TAKE(name), *namespace = strsep(&rest, "/"), *holder = strsep(&rest, "/");
    return (LockPlace){namespace, holder, rest};
}

static bool is_named(const Session *session, const LockPlace *place)
{
    return streq(place->namespace, session->given.ds_namespace) &&
           streq(place->daemonset, session->given.ds_name);
}

/* Whether agents that were installed by the chart have their lock on the DaemonSet that is named. If so, the
 * name becomes that of their own. */
static bool find_agents_of_lock(Session *session)
{
    Error ignored;
    CLEANUP(free) char *path = kube_with(kube_daemonset_path(NULL, NULL), "labelSelector", KEY_AGENT "=true");
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    if (request_now(session->kube, (KubeRequest){.path = path}, &list, &ignored) < 0)
        return false;
    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(list, "items")) {
        CLEAR(lock_place_clear) LockPlace place = find_lock_of(session->kube, item);
        if (is_named(session, &place)) {
            str_replace(&session->given.ds_name, json_string_or(item, "metadata.name", ""));
            str_replace(&session->given.ds_namespace, json_string_or(item, "metadata.namespace", ""));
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
    bool has_agent = agent_container(template);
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
    return r == -EEXIST ? 0 : r;
}

/* The agents of a pool, or of a release that shares a lock, have it on another DaemonSet than their own. */
static int follow_to_lock(Session *session, Error *err)
{
    Arguments *given = &session->given;
    CLEAR(lock_place_clear) LockPlace place = find_lock_of(session->kube, session->daemonset);
    if (!place.daemonset && json_member(json_at(session->daemonset, "metadata.labels"), "rota.reboot/pool"))
        return error_set(
            err, -EINVAL,
            "DaemonSet %s/%s is a pool's, and its agents have not published where their lock is; "
            "name the lock's with --ds-name",
            given->ds_namespace, given->ds_name);
    if (!place.daemonset && !given->lock_annotation)
        fprintf(stderr,
                "rota: warning: no agent of %s/%s has published where its lock is, so it is taken to be "
                "on that DaemonSet; --lock-annotation confirms that\n",
                given->ds_namespace, given->ds_name);
    fill_in(&given->lock_annotation,
            place.daemonset ? place.annotation : flag_find("lock-annotation")->fallback);
    session->lock_located = true;
    if (!place.daemonset || is_named(session, &place))
        return 0;

    fprintf(stderr, "rota: the agents of %s/%s have their lock on DaemonSet %s/%s\n", given->ds_namespace,
            given->ds_name, place.namespace, place.daemonset);
    str_replace(&given->ds_name, place.daemonset);
    str_replace(&given->ds_namespace, place.namespace);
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
    /* A label of that name counts too and never expires, so remove it unless the new value is for ever. */
    if (!value || steering_parse(value, 0).until != NEVER)
        json_add_string(json_ensure_object(metadata, "labels"), key, NULL);
    if (patch_now(session->kube, kube_daemonset_path(session->given.ds_namespace, session->given.ds_name),
                  json_print(patch), err) < 0)
        return error_wrap(err, "cannot change DaemonSet %s/%s", session->given.ds_namespace,
                          session->given.ds_name);
    return 0;
}
