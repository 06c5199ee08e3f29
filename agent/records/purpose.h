/* Why a node is taken out. All purposes share the queue, the drain and the verdict, and differ in the middle:
 * what happens on the drained node. cycle/table.c has their stages. */
#pragma once

#include "records/phase.h"
#include "records/record.h"

typedef enum Purpose {
    PURPOSE_REBOOT, /* A record that names no purpose has this one. */
    PURPOSE_UPDATE,
    PURPOSE_REVERT,
    PURPOSE_MAINTENANCE,
    PURPOSE_COUNT,
} Purpose;

/* For the rows of stages and gates that only some purposes have. */
#define FOR_REBOOT (1U << PURPOSE_REBOOT)
#define FOR_UPDATE (1U << PURPOSE_UPDATE)
#define FOR_REVERT (1U << PURPOSE_REVERT)
#define FOR_MAINTENANCE (1U << PURPOSE_MAINTENANCE)
/* These reboot as soon as they have committed. */
#define FOR_BOOTS (FOR_REBOOT | FOR_REVERT)
#define MAY_BOOT (FOR_BOOTS | FOR_UPDATE)
#define MAY_BRING_KERNEL (FOR_REBOOT | FOR_UPDATE)
/* The others mend a node, or are an operator's, and so cannot wait for a window. */
#define KEEPS_TO_WINDOWS (FOR_REBOOT | FOR_UPDATE)
/* A node that is broken raises alerts and halts rollouts itself, so neither keeps it from going back. */
#define NEEDS_A_HEALTHY_FLEET (FOR_REBOOT | FOR_UPDATE | FOR_MAINTENANCE)

typedef struct StoredPurpose {
    const char *name;
    Phase middle;       /* The phase that the records show from the commit on. */
    int record_version; /* The lowest whose readers would not mistake it for another purpose. */
    bool open_ended;    /* An operator ends the middle, so a node is never late from it. */
    bool outlasts_ttl;  /* Its middle keeps the slot, however long it takes. */
    bool of_rollout;    /* It brings the fleet's update: it may be a canary, and its pass vouches for that. */
} StoredPurpose;

extern const StoredPurpose STORED_PURPOSES[PURPOSE_COUNT];

/* `only` is 0 for a row that all purposes have. */
static inline bool purpose_has_row(Purpose purpose, unsigned only)
{
    return !only || only & 1U << purpose;
}

/* The field "purpose" of a record. PURPOSE_COUNT for an unknown name. */
Purpose purpose_decode(RecordReader *reader);
void purpose_encode(cJSON *record, Purpose purpose);

/* The first purpose that has this phase as its middle, or NULL. */
const StoredPurpose *purpose_of_middle(Phase phase);

static inline bool phase_is_open_ended(Phase phase)
{
    return purpose_of_middle(phase) && purpose_of_middle(phase)->open_ended;
}

static inline bool phase_outlasts_ttl(Phase phase)
{
    return purpose_of_middle(phase) && purpose_of_middle(phase)->outlasts_ttl;
}
