/* The kernel preset. */
#pragma once

#include "checks/sign.h"

/* Whether a newer kernel is installed than the one that runs. No without the preset. */
Sign sentinel_read_kernel(const Settings *settings);
bool sentinel_kernel_enters_host(const Settings *settings);
