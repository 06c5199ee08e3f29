#include "cli/cluster/release.h"

#include "base/text.h"
#include "cli/cluster/nodes.h"
#include "cli/cluster/requests.h"
#include "kube/paths.h"
#include "records/lock.h"

static int require_gone(Kube *kube, const char *node, const char *namespace, const char *name, Error *err)
{
    CLEANUP(free) char *path = kube_daemonset_path(namespace, name);
    int r = request_now(kube, (KubeRequest){.path = path, .view = KUBE_METADATA}, NULL, err);
    if (r >= 0)
        return error_set(
            err, -EINVAL,
            "the records of %s belong to a release that is installed; give --ds-name=%s --ds-namespace=%s",
            node, name, namespace);
    return r == -ENOENT ? 0 : error_wrap(err, "cannot tell whether DaemonSet %s/%s is gone", namespace, name);
}

static int require_no_release(Kube *kube, const Error *not_found, Error *err)
{
    CLEANUP(free) char *path = kube_with(kube_daemonset_path(NULL, NULL), "labelSelector", KEY_AGENT "=true");
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    if (request_now(kube, (KubeRequest){.path = path, .view = KUBE_METADATA_LIST}, &list, err) < 0)
        return error_wrap(err, "cannot tell whether rota is uninstalled");
    if (cJSON_GetArraySize(json_member(list, "items")) > 0)
        return error_set(err, -ENOENT, "%s", not_found->text);
    return 0;
}

int check_release_of_node(const Session *session, const char *name, const Error *not_found, Error *err)
{
    const Arguments *given = &session->given;
    CLEAR(node_clear) Node node = {0};
    if (read_node(session->kube, name, &node, err) < 0)
        return err->code;
    const char *lock = node.record.lock;
    if (!lock && not_found)
        lock = node.ticket.lock ? node.ticket.lock : node.history.lock;
    if (!lock || lock_name_daemonset_length(lock) == 0)
        return not_found ? require_no_release(session->kube, not_found, err) : 0;

    CLEANUP(free) char *namespace = xstrndup(lock, lock_name_daemonset_length(lock));
    char *daemonset = strchr(namespace, '/');
    *daemonset++ = '\0';
    bool is_named = (!given->ds_name || streq(given->ds_name, daemonset)) &&
                    (!given->ds_namespace || streq(given->ds_namespace, namespace));
    if ((not_found || !is_named) && require_gone(session->kube, name, namespace, daemonset, err) < 0)
        return err->code;
    return not_found && !is_named ? require_no_release(session->kube, not_found, err) : 0;
}
