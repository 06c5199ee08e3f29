/* The pending-reboot taint and kured's annotations, which tell others that a reboot is coming. */
#pragma once

#include "cycle/core/stage.h"

StageFunction update_pending_reboot;
