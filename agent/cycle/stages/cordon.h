/* The cordon, and the last looks on either side of it. */
#pragma once

#include "cycle/stage.h"

StageFunction await_drain_delay, check_before_cordon, cordon, check_blocking_pods;
UndoFunction undo_cordon;
