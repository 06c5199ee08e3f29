/* Looking after the holders: freeing the slots of those that are gone, and reporting those that stall. One
 * waiter does it, named on the DaemonSet, so that the cost does not grow with the fleet. */
#pragma once

#include "cycle/stage.h"

StageFunction coordinate;

bool is_coordinator(const Facts *facts);
/* `blocked_since` is 0 unless Prometheus is in the way. */
Result become_coordinator(const Facts *facts, Usec blocked_since);
