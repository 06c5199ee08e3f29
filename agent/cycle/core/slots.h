/* The writes to the lock that stages and chores share. */
#pragma once

#include "cycle/core/stage.h"

/* Writes this node's slot of `cycle`. */
Result write_own_slot(const Facts *facts, const Settings *settings, Usec cycle, Phase phase);
/* Has the slot say whether its node is being removed, while the Node is still there to tell. DONE if it does.
 */
Result note_removal(const Facts *facts, const Node *holder, const Slot *slot);
/* Adds `nodes` to the failed ones in the lock that `result` writes, and halts the rollout if they are too
 * many, or one is a canary. A halt holds their kernels and updates, and a failure in a trial boot its kernel.
 */
void count_as_failed(Result *result, const Facts *facts, const Settings *settings, const Failures *nodes);
void describe_halt(const Settings *settings, const Lock *lock, char message[MESSAGE_SIZE]);
