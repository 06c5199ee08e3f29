/* What --wait waits for, in request, drain and uncordon. */
#pragma once

#include "cli/verbs/watchlist.h"

extern const Goal GOAL_REBOOTED, GOAL_PATCHED, GOAL_DRAINED, GOAL_HANDED_BACK;
