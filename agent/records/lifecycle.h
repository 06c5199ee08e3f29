/* The Node conditions of KEP-5683, by which tools tell each other that they take a node down. They have no
 * owner, so rota knows its own by their reason. */
#pragma once

#include "base/json.h"
#include "base/usec.h"

typedef enum LifecycleBit {
    MAINTENANCE_PLANNED = 1 << 0,
    DRAIN_IN_PROGRESS = 1 << 1,
    DRAINED = 1 << 2,
    MAINTENANCE_IN_PROGRESS = 1 << 3,
} LifecycleBit;

/* Those that are True. */
typedef struct Lifecycle {
    unsigned ours, theirs;
    char at_work[96]; /* One of theirs that is more than a plan, with its reason. Or empty. */
} Lifecycle;

Lifecycle lifecycle_decode(const cJSON *conditions);
/* Adds what turns rota's conditions from `before` into `after` to the conditions of a strategic patch. */
void lifecycle_encode(cJSON *conditions, unsigned before, unsigned after, Usec now);
