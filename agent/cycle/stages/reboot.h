/* A reboot's own stages, up to the request. boot.h has those after it. */
#pragma once

#include "cycle/core/stage.h"

StageFunction check_host_before_cordon, await_inhibitors, announce_reboot, await_announcement, request_reboot,
    request_reboot_after_install, request_reboot_again;
