/* Sentinel files, in a mount of the host's folder or else under the host's PID 1. */
#pragma once

#include "checks/sign.h"

/* The file of --reboot-sentinel, or those of the presets. No if the settings name none. It adds the kernels
 * among the packages that ask for the reboot. */
Sign sentinel_read_files(const Settings *settings, StrList *kernels);
/* Whether those are read under the host's PID 1, for want of a mount or because the path says so. */
bool sentinel_files_enter_host(const Settings *settings);
