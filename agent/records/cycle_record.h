/* The cycle record: a Node's own account of its running cycle and of how to undo it. */
#pragma once

#include "records/baseline.h"
#include "records/purpose.h"

#define WHY_SIZE 256

typedef enum Cordon {
    CORDON_NONE,
    CORDON_OURS,
    CORDON_THEIRS,
} Cordon;

/* Labels or annotations that the cycle set, and what they were before (NULL: absent). */
typedef struct Changes {
    StrMap set, earlier;
} Changes;

/* An approval or a request, as it stood when that was last noted. A boot uses up no later one. */
typedef struct Grant {
    int digest; /* Of its label and annotation. 0 in a record from 0.2.0 or before. */
    Usec made;  /* When the plugin set it, if that was in this cycle. */
} Grant;

typedef struct CycleRecord {
    RecordState state;
    char *lock; /* The name of the lock that the cycle runs under, or NULL. */
    Purpose purpose;
    Phase phase; /* Draining, or the purpose's middle once committed. An update may go on to rebooting. */
    Id boot_id, node_uid;
    Usec cycle;   /* The `created` of the slot. It names the cycle. */
    Usec since;   /* The start of the phase, or the latest reboot request. */
    Usec expires; /* 0 without a TTL. */
    Cordon cordon;
    Usec cordoned_at;
    /* With --drain-timeout, whose clock starts anew after a wait for jobs or replicas. */
    bool spares;
    Usec spared_until;
    int cordons;  /* How often the cycle has had to cordon. */
    int requests; /* How often it may have asked for the reboot. */
    Changes labels, annotations;
    char why[WHY_SIZE]; /* The node needs its cycle. It may be empty. */
    Id pool;
    bool canary; /* It is to soak, and its failure halts the rollout. */
    Grant approval, request;
    bool has_verify_hook, has_post_reboot_hook; /* So that a mistake in the settings waives neither. */

    Id update;                     /* The digest of the one that it installs. */
    Usec install_began, installed; /* `boot_id` follows both, so a later boot is one after the install. */

    /* For the verdict. A record from 0.2.0 or before may lack them. */
    Usec needed_since;
    Id kernel, expected_kernel;
    Baseline baseline;
} CycleRecord;

/* Never fails: `state` tells. `text` is NULL for an absent record. */
CycleRecord cycle_record_decode(const char *text);
char *cycle_record_encode(const CycleRecord *record);
CycleRecord cycle_record_copy(const CycleRecord *record);
void cycle_record_clear(CycleRecord *record);

/* From then on, nothing interrupts the purpose's middle. */
static inline bool cycle_record_is_committed(const CycleRecord *record)
{
    return record->phase == STORED_PURPOSES[record->purpose].middle ||
           (record->installed && record->phase == PHASE_REBOOTING);
}

static inline bool cycle_record_has_expired(const CycleRecord *record, Usec now)
{
    return record->expires && now >= record->expires;
}
