/* The cordon, and the last looks on either side of it. */
#pragma once

#include "cycle/core/stage.h"

StageFunction await_drain_delay, check_pods_before_cordon, cordon, check_blocking_pods;
UndoFunction undo_cordon;
/* For a middle that nothing may end, however often the node is uncordoned. */
StageFunction keep_cordoned;

/* Cancels the cycle unless a recent answer to `check` is yes. DONE once the node is cordoned. */
Result require_before_cordon(const Facts *facts, const Settings *settings, const StageState *state,
                             Check check);
