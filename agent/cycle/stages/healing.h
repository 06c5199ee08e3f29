/* Waiting for storage and databases, by the rows of --health-check. */
#pragma once

#include "cycle/core/node_faults.h"
#include "cycle/core/stage.h"

/* It keeps the slot and fails nobody, unless the TTL passes. */
StageFunction await_healing;

/* Whether the last list shows one that was healthy and is not, or could not be made. `cause` says which. */
bool find_unhealed_objects(const Facts *facts, char cause[CAUSE_SIZE]);
/* DONE once a list from `since` or later shows none. */
Result poll_until_healed(const Facts *facts, const Settings *settings, LocalTime since,
                         char cause[CAUSE_SIZE]);
