/* A reboot's own stages, from the drained node to the request. boot.h has those after it. */
#pragma once

#include "cycle/stage.h"

StageFunction await_inhibitors, announce_reboot, await_announcement, request_reboot, request_reboot_again;
