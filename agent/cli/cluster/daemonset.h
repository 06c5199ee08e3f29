/* Finding the agent's DaemonSet, and reading and changing its records, for the operator's verbs. */
#pragma once

#include "cli/cluster/session.h"
#include "records/lock.h"

/* Reads the one that the flags name or that can be found, wherever its agents have their lock. Fails with
 * -ENOENT if there is none, -EEXIST if there are several, and -EINVAL if it is not the agents'. */
[[nodiscard]] int read_named_daemonset(Session *session, Error *err);
/* For a verb that needs no DaemonSet: fails only if the flags name one, and that is wrong. */
[[nodiscard]] int check_named_daemonset(Session *session, Error *err);

/* Settles which DaemonSet and annotation hold the lock, and reads it. */
[[nodiscard]] int read_lock(Session *session, Lock *ret, Error *err);

/* As records name the lock that has been read. The caller frees it. */
char *session_lock_name(const Session *session);

/* Returns 1 to write the lock, or 0 if there is nothing to do. */
typedef int LockEdit(Lock *lock, const void *userdata);
/* Reads, lets `edit` decide, and writes by compare-and-swap until that succeeds. Returns as `edit` does. */
[[nodiscard]] int edit_lock(Session *session, LockEdit *edit, const void *userdata, Error *err);

/* Sets or, with NULL, removes an annotation of the DaemonSet, whose lock must have been read. */
[[nodiscard]] int annotate_daemonset(Session *session, const char *key, const char *value, Error *err);
