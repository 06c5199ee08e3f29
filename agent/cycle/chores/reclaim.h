/* Looking after the holders: freeing the slots of those that are gone, and reporting those that stall. The
 * coordinator does it, so that the cost does not grow with the fleet. */
#pragma once

#include "cycle/core/stage.h"

StageFunction look_after_holders;
