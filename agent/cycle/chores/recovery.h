/* How a node that has failed comes to count as healthy again. */
#pragma once

#include "cycle/stage.h"

StageFunction watch_for_recovery, leave_failed_nodes;
