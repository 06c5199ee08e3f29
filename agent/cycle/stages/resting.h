/* Outside a cycle: with no need for a reboot, in a dry run, or with records that allow nothing. */
#pragma once

#include "cycle/core/stage.h"

StageFunction stay_idle, rehearse, stand_still;
