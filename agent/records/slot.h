/* One entry of the lock, in kured's format with rota's additions. */
#pragma once

#include "records/pool.h"
#include "records/purpose.h"

/* Stands for the `created` that old versions of kured left out. */
#define SLOT_CREATED_UNKNOWN ((Usec)1)

typedef struct Slot {
    char *node;
    Usec created;    /* Names the cycle. 0 in a manual lock. */
    Usec first_seen; /* Not stored. If `created` lay in the future, this counts in its place; otherwise 0. */
    Usec ttl;
    bool unschedulable; /* Before the cycle. */
    char *text;         /* The entry as it was read, which is what gets written back. NULL if we made it. */

    RecordState rota; /* RECORD_ABSENT: kured wrote or rewrote it, and the rest is zero. */
    Phase phase;
    Id boot_id, node_uid;
    Usec updated;
    Id pool;
    Tier tier;
    bool canary;
    bool leaving;      /* An autoscaler is removing the node, so its going is no failure. */
    int release_delay; /* In seconds. The pool that judges whether the slot is abandoned may have another. */
    char *zone;
    Id new_kernel;  /* That it has committed to, so that a halt can hold it if the Node is deleted. */
    Id update;      /* The same, for the digest of an update. */
    StrMap daemons; /* The DaemonSets' pods that were Ready, in a cycle that 0.1.0 began. */
} Slot;

/* `json` comes from json_parse_exact. False if it is no entry. */
[[nodiscard]] bool slot_decode(const cJSON *json, Slot *ret);
char *slot_encode(const Slot *slot);
Slot slot_copy(const Slot *slot);
void slot_clear(Slot *slot);

static inline bool slot_is_manual(const Slot *slot)
{
    return !slot->created;
}

static inline Usec slot_start(const Slot *slot)
{
    return slot->first_seen ? slot->first_seen : slot->created;
}

/* NEVER without a TTL. */
static inline Usec slot_expiry(const Slot *slot)
{
    return !slot_is_manual(slot) && slot->ttl > 0 ? slot_start(slot) + slot->ttl : NEVER;
}

static inline Usec slot_last_change(const Slot *slot)
{
    return usec_max(slot_start(slot), slot->updated);
}
