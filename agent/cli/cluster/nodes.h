/* Reading and changing Nodes, for the operator's verbs. */
#pragma once

#include "cli/cluster/session.h"
#include "records/node_patch.h"

[[nodiscard]] int read_node(Kube *kube, const char *name, Node *ret, Error *err);

typedef void NodeVisit(const Node *node, void *userdata);
[[nodiscard]] int list_nodes(Kube *kube, KubeView view, NodeVisit *visit, void *userdata, Error *err);

/* Visits those that are named or selected, or else all. Fails if a name or the selector finds none. */
[[nodiscard]] int visit_given_nodes(const Session *session, KubeView view, NodeVisit *visit, void *userdata,
                                    Error *err);
/* Turns a selector, and --kernel-below, into names. It fails as above, so that a typo stops a command before
 * any change. */
[[nodiscard]] int name_given_nodes(Session *session, Error *err);
/* Only fails as above. */
[[nodiscard]] int check_given_nodes(const Session *session, Error *err);

/* Takes off RebootRequired and the `lifecycle` conditions. An agent that is there writes them again, unless
 * it is being uninstalled. */
[[nodiscard]] int remove_conditions(Kube *kube, const char *name, unsigned lifecycle, Error *err);

/* Returns 1 to write the patch, 0 if there is nothing to do, or an error. */
typedef int NodeEdit(const Node *node, NodePatch *patch, const void *userdata, Error *err);
/* Reads, lets `edit` decide, and writes by compare-and-swap until that succeeds. Returns as `edit` does. */
[[nodiscard]] int edit_node(Kube *kube, const char *name, NodeEdit *edit, const void *userdata, Error *err);
