/* The signs of a needed reboot that can be read at once. */
#pragma once

#include "base/answer.h"
#include "options/settings.h"

typedef struct Sign {
    Verdict verdict;
    char detail[400];
} Sign;

/* The file of --reboot-sentinel, or those of the presets. No if the settings name none. */
Sign sentinel_read_files(const Settings *settings);
/* Whether those are read under the host's PID 1, for want of a mount or because the path says so. */
bool sentinel_files_enter_host(const Settings *settings);

/* Whether a newer kernel is installed than the one that runs. No without the preset. */
Sign sentinel_read_kernel(const Settings *settings);
bool sentinel_kernel_enters_host(const Settings *settings);
