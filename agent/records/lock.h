/* The lock, and the other records on the DaemonSet, which one compare-and-swap writes together. */
#pragma once

#include "records/coordinator.h"
#include "records/failures.h"
#include "records/keys.h"
#include "records/slot.h"
#include "records/version_list.h"

/* Kubernetes allows an object 256 KiB of annotations in all. */
#define LOCK_SIZE_MAX ((size_t)256 * 1024)
#define LOCK_SLOTS_MAX 1024

typedef struct Lock {
    Id version;
    bool unreadable;
    Slot *slots; /* In the order they were taken. */
    size_t count;
    int max_owners;    /* As the text says; 1 in the single form. */
    bool slots_edited; /* Otherwise a write leaves the lock's text alone. */

    int agent_count; /* As many as the DaemonSet should have. 0 if only its metadata was read. */

    char *paused; /* As written, or NULL. It may have lapsed: see lock_pause. */

    char *held[VERSION_KIND_COUNT], *approved[VERSION_KIND_COUNT]; /* As written, or NULL. */
    bool lists_edited;                                             /* Otherwise a write leaves those alone. */
    Failures failed;

    Coordinator coordinator;
    bool coordinator_edited; /* Otherwise a write leaves it alone. */

    StrMap stalled; /* From the `created` of a slot to the phase in which its stall was reported. */
} Lock;

/* Records on Nodes name their lock as "NAMESPACE/DAEMONSET/ANNOTATION". The caller frees it. */
char *lock_name_new(const char *namespace, const char *daemonset, const char *annotation);
/* The length of a name's "NAMESPACE/DAEMONSET", or 0 if it is no name. */
size_t lock_name_daemonset_length(const char *name);

/* Takes a DaemonSet or its metadata alone. Fails with -EBADMSG only if it is neither. */
[[nodiscard]] int lock_decode(const cJSON *json, const char *annotation, Lock *ret, Error *err);
/* A merge patch that applies to `lock->version` alone. */
char *lock_encode(const Lock *lock, const char *annotation, int concurrency);
Lock lock_copy(const Lock *lock);
void lock_clear(Lock *lock);

static inline Steering lock_pause(const Lock *lock, Usec now)
{
    return steering_parse(lock->paused, now);
}

/* Whether the chart's uninstall hook has paused the fleet. */
bool lock_is_uninstalling(const Lock *lock);

/* Whether too many nodes have failed since the last resume, or their count cannot be read. */
bool lock_halts(const Lock *lock, int max_failed_nodes);

/* Adds a hold with no end, unless that version has one. Returns whether that changes anything. */
bool lock_hold(Lock *lock, VersionKind kind, const char *version, const char *reason);
/* It changes when the held or the approved kernels or updates do. 0 if there are none. */
int lock_lists_digest(const Lock *lock);

/* The coordinator's record, for a change that is to be written. */
Coordinator *lock_edit_coordinator(Lock *lock);

/* Whether any slot is a node's, and not an operator's. */
bool lock_has_holders(const Lock *lock);

/* The slot that `node` took at `created`, or NULL. */
Slot *lock_find(const Lock *lock, const char *node, Usec created);
/* Replaces the slot of the same node and time, or else adds it last. Takes what `slot` owns. */
void lock_put(Lock *lock, Slot slot);
void lock_remove(Lock *lock, const char *node, Usec created);
