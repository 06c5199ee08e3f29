/* Requests that wait for their reply, for the operator's verbs. */
#pragma once

#include "operator/session.h"
#include "records/lock.h"
#include "records/node_patch.h"

/* Fails with -ENOENT for a 404 and -EAGAIN for a conflict. `ret` may be NULL. */
[[nodiscard]] int request_now(Kube *kube, KubeRequest request, cJSON **ret, Error *err);
/* Calls `visit` with each Node. `ret_version` may be NULL. */
[[nodiscard]] int list_nodes(Session *session, KubeView view, void (*visit)(const Node *node, void *userdata),
                             void *userdata, Id *ret_version, Error *err);
/* Lets the loop run for a while, so that Ctrl-C is seen. */
void sleep_on_loop(Usec duration);

/* Settles which DaemonSet and annotation hold the lock, and reads it. */
[[nodiscard]] int read_lock(Session *session, Lock *ret, Error *err);

/* These read, let `edit` decide, and write by compare-and-swap until that succeeds. `edit` returns 1 to
 * write and 0 if there is nothing to do, which is also what they return. */
typedef int NodeEdit(Session *session, const Node *node, NodePatch *patch, Error *err);
[[nodiscard]] int edit_node(Session *session, const char *name, NodeEdit *edit, Error *err);
typedef int LockEdit(Lock *lock, const void *userdata);
[[nodiscard]] int edit_lock(Session *session, LockEdit *edit, const void *userdata, Error *err);

[[nodiscard]] int read_node(Kube *kube, const char *name, Node *ret, Error *err);
/* Sets or, with NULL, removes an annotation of the DaemonSet, whose lock must have been read. */
[[nodiscard]] int annotate_daemonset(Session *session, const char *key, const char *value, Error *err);
