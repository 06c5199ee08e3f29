/* Finding the agent's DaemonSet, and reading and changing its records, for the operator's verbs. */
#pragma once

#include "cli/session.h"
#include "records/lock.h"

/* Settles which DaemonSet and annotation hold the lock, and reads it. */
[[nodiscard]] int read_lock(Session *session, Lock *ret, Error *err);

/* Returns 1 to write the lock, or 0 if there is nothing to do. */
typedef int LockEdit(Lock *lock, const void *userdata);
/* Reads, lets `edit` decide, and writes by compare-and-swap until that succeeds. Returns as `edit` does. */
[[nodiscard]] int edit_lock(Session *session, LockEdit *edit, const void *userdata, Error *err);

/* Sets or, with NULL, removes an annotation of the DaemonSet, whose lock must have been read. */
[[nodiscard]] int annotate_daemonset(Session *session, const char *key, const char *value, Error *err);
