#include "cli/cluster/nodes.h"

#include "cli/cluster/requests.h"
#include "kube/paths.h"
#include "records/account.h"

typedef struct Visitor {
    NodeVisit *visit;
    void *userdata;
    size_t count;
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
    Visitor *visitor = userdata;
    CLEAR(node_clear) Node node = {0};
    Error ignored;
    if (node_decode(object, &node, &ignored) < 0)
        return false;
    visitor->count++;
    visitor->visit(&node, visitor->userdata);
    return true;
}

static int list_matching(Kube *kube, const char *selector, KubeView view, Visitor *visitor, Error *err)
{
    CLEANUP(free) char *path = kube_with(kube_node_path(NULL), "labelSelector", selector);
    if (list_now(kube, (KubeStreamRequest){path, view, on_node, .userdata = visitor}, err) < 0)
        return error_wrap(err, "cannot list the Nodes");
    return 0;
}

int list_nodes(Kube *kube, KubeView view, NodeVisit *visit, void *userdata, Error *err)
{
    return list_matching(kube, NULL, view, &(Visitor){visit, userdata}, err);
}

int visit_given_nodes(const Session *session, KubeView view, NodeVisit *visit, void *userdata, Error *err)
{
    const Arguments *given = &session->given;
    if (given->selector_text || given->nodes.count == 0) {
        Visitor visitor = {visit, userdata};
        if (list_matching(session->kube, given->selector_text, view, &visitor, err) < 0)
            return err->code;
        return given->selector_text && visitor.count == 0
                   ? error_set(err, -ENOENT, "no node matches %s", given->selector_text)
                   : 0;
    }
    FOR_EACH (name, given->nodes.items, given->nodes.count) {
        CLEAR(node_clear) Node node = {0};
        if (read_node(session->kube, *name, &node, err) < 0)
            return err->code;
        visit(&node, userdata);
    }
    return 0;
}

typedef struct Naming {
    const Arguments *given;
    StrList names;
} Naming;

static void add_name(const Node *node, void *userdata)
{
    Naming *naming = userdata;
    if (arguments_select_kernel(naming->given, node))
        strlist_add(&naming->names, node->name);
}

int name_given_nodes(Session *session, Error *err)
{
    Naming naming = {&session->given};
    KubeView view = session->given.kernel_below.text[0] ? KUBE_WHOLE : KUBE_METADATA_LIST;
    int r = visit_given_nodes(session, view, add_name, &naming, err);
    strlist_clear(&session->given.nodes);
    session->given.nodes = naming.names;
    return r;
}

static void ignore_node([[maybe_unused]] const Node *node, [[maybe_unused]] void *userdata)
{
}

int check_given_nodes(const Session *session, Error *err)
{
    bool all = !session->given.selector_text && session->given.nodes.count == 0;
    return all ? 0 : visit_given_nodes(session, KUBE_METADATA_LIST, ignore_node, NULL, err);
}

int remove_conditions(Kube *kube, const char *name, unsigned lifecycle, Error *err)
{
    CLEANUP(free) char *node = kube_node_path(name);
    CLEANUP(free) char *path = xasprintf("%s/status", node);
    CLEANUP(free) char *body = status_patch_encode(&(StatusPatch){.lifecycle_before = lifecycle});
    const KubeRequest request = {path, body, KUBE_STRATEGIC_PATCH, KUBE_METADATA};
    if (request_now(kube, request, NULL, err) < 0)
        return error_wrap(err, "the condition %s stays on %s", CONDITION_TYPE, name);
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
        account_make_room(&patch, &node);
        r = patch_now(kube, kube_node_path(name), node_patch_encode(&patch), err);
    }
    return r < 0 ? error_wrap(err, "cannot change Node %s", name) : 1;
}
