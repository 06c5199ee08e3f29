/* Why a node is taken out. All purposes share the queue, the drain and the verdict, and differ in the middle:
 * what happens on the drained node. cycle/table.c has their stages. */
#pragma once

#include <stdbool.h>

#include "records/phase.h"

typedef enum Purpose {
    PURPOSE_REBOOT, /* A record that names no purpose has this one. */
    PURPOSE_COUNT,
} Purpose;

/* For the rows of stages and gates that only some purposes have. */
#define FOR_REBOOT (1U << PURPOSE_REBOOT)

typedef struct StoredPurpose {
    const char *name;
    Phase middle;       /* The phase that the records show from the commit on. */
    int record_version; /* The lowest whose readers would not mistake it for another purpose. */
} StoredPurpose;

extern const StoredPurpose STORED_PURPOSES[PURPOSE_COUNT];

/* `only` is 0 for a row that all purposes have. */
static inline bool purpose_has_row(Purpose purpose, unsigned only)
{
    return !only || only & 1U << purpose;
}

/* PURPOSE_COUNT for an unknown name. */
Purpose purpose_from_name(const char *name);
bool phase_is_middle(Phase phase);
