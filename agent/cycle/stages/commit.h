/* From the drained node to the reboot request. */
#pragma once

#include "cycle/stage.h"

StageFunction await_inhibitors, announce_reboot, await_announcement, commit;
