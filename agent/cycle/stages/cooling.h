/* After the cycle record is gone. The slot is kept for a while after a reboot, and otherwise goes at once. */
#pragma once

#include "cycle/core/stage.h"

StageFunction await_release_delay, finish_release_delay, free_slot;

/* Whether this node holds the slot of a cycle that restored it, and that slot's TTL has not passed. */
bool is_cooling(const Facts *facts);
/* Has `wait` end when that TTL passes, if not before. */
Result until_expiry(const Facts *facts, Result wait);
/* For a node that is cooling. */
Usec time_since_restoration(const Facts *facts);
