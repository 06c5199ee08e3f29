/* How a node that has failed gets back into good standing. */
#pragma once

#include "cycle/stage.h"

StageFunction watch_for_recovery, leave_failed_nodes;
