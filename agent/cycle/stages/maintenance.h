/* The middle of a maintenance cycle: the drained node is an operator's, until they hand it back. */
#pragma once

#include "cycle/core/stage.h"

StageFunction list_pods_for_commit, hand_over, stay_in_maintenance, await_shutdown, restore_after_maintenance;

/* The operator relies on an empty node, so no setting skips the drain or cuts it short. */
void insist_on_drain(Settings *settings);
