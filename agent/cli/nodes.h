/* Reading and changing Nodes, for the operator's verbs. */
#pragma once

#include "kube/client.h"
#include "records/node_patch.h"

[[nodiscard]] int read_node(Kube *kube, const char *name, Node *ret, Error *err);

typedef void NodeVisit(const Node *node, void *userdata);
/* `ret_version` may be NULL. */
[[nodiscard]] int list_nodes(Kube *kube, KubeView view, NodeVisit *visit, void *userdata, Id *ret_version,
                             Error *err);

/* Returns 1 to write the patch, 0 if there is nothing to do, or an error. */
typedef int NodeEdit(const Node *node, NodePatch *patch, const void *userdata, Error *err);
/* Reads, lets `edit` decide, and writes by compare-and-swap until that succeeds. Returns as `edit` does. */
[[nodiscard]] int edit_node(Kube *kube, const char *name, NodeEdit *edit, const void *userdata, Error *err);
