/* Telling this release's records from those of a release with a lock of its own. */
#pragma once

#include "base/collections.h"

typedef struct Releases {
    char *own_lock;
    StrMap other_locks; /* Those that have been looked for, from the name to "exists" or NULL. */
} Releases;

typedef enum Owner {
    OWNER_US, /* Or nobody: the record names no lock, or one that is gone. */
    OWNER_OTHER,
    OWNER_UNKNOWN, /* The lock that it names has yet to be looked for. */
} Owner;

/* Of a record that names `lock`, which may be NULL. */
Owner releases_owner(const Releases *releases, const char *lock);
/* Whether this agent may act on such a record on its own Node. That includes one from before a change of
 * --lock-annotation. */
bool releases_may_act_on(const Releases *releases, const char *lock);

void releases_note(Releases *releases, const char *lock, bool exists);
void releases_clear(Releases *releases);
