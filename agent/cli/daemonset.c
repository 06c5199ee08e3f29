#include "cli/daemonset.h"

#include "base/text.h"
#include "cli/requests.h"
#include "cli/running_agent.h"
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
    const Flag *flag = flag_find("lock-annotation");
    const char *annotation = flag->fallback;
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
            if (streq(json_string(item, "name"), flag_variable(flag).text))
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
    const char *owner =
        cJSON_GetStringValue(json_member(json_at(daemonset, "metadata.annotations"), KEY_LOCK_OWNER));
    if (owner)
        return error_set(err, -EINVAL,
                         "DaemonSet %s is a pool's, and the lock of all pools is on %s: name that one",
                         session->ds_name, owner);
    fill_in(&session->lock_annotation, lock_annotation_of(daemonset));
    return lock_decode(daemonset, session->lock_annotation, ret, err);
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
        r = patch_now(session->kube, kube_daemonset_path(session->ds_namespace, session->ds_name),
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
    if (patch_now(session->kube, kube_daemonset_path(session->ds_namespace, session->ds_name),
                  json_print(patch), err) < 0)
        return error_wrap(err, "cannot change DaemonSet %s/%s", session->ds_namespace, session->ds_name);
    return 0;
}
