#include "cli/nodes.h"

#include "cli/requests.h"
#include "kube/paths.h"

typedef struct Visitor {
    NodeVisit *visit;
    void *userdata;
} Visitor;

int read_node(Kube *kube, const char *name, Node *ret, Error *err)
{
    CLEANUP(free) char *path = kube_node_path(name);
    CLEANUP(cJSON_Delete) cJSON *json = NULL;
    if (request_now(kube, (KubeRequest){.path = path}, &json, err) < 0 || node_decode(json, ret, err) < 0)
        return error_wrap(err, "cannot read Node %s", name);
    return 0;
}

static bool on_node([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    const Visitor *visitor = userdata;
    CLEAR(node_clear) Node node = {0};
    Error ignored;
    if (node_decode(object, &node, &ignored) < 0)
        return false;
    visitor->visit(&node, visitor->userdata);
    return true;
}

int list_nodes(Kube *kube, KubeView view, NodeVisit *visit, void *userdata, Id *ret_version, Error *err)
{
    Visitor visitor = {visit, userdata};
    CLEANUP(free) char *path = kube_node_path(NULL);
    CLEANUP(cJSON_Delete) cJSON *list = NULL;
    if (list_now(kube, (KubeStreamRequest){path, view, on_node, .userdata = &visitor}, &list, err) < 0)
        return error_wrap(err, "cannot list the Nodes");
    if (ret_version)
        *ret_version = id_from(json_string(list, "metadata.resourceVersion"));
    return 0;
}

int edit_node(Kube *kube, const char *name, NodeEdit *edit, const void *userdata, Error *err)
{
    int r = -EAGAIN;
    for (int i = 0; r == -EAGAIN && i < CONFLICTS_MAX; i++) {
        CLEAR(node_clear) Node node = {0};
        if (read_node(kube, name, &node, err) < 0)
            return err->code;
        CLEAR(node_patch_clear) NodePatch patch = node_patch_for(&node);
        r = edit(&node, &patch, userdata, err);
        if (r <= 0)
            return r;
        r = patch_now(kube, kube_node_path(name), node_patch_encode(&patch), err);
    }
    return r < 0 ? error_wrap(err, "cannot change Node %s", name) : 1;
}
