/* The kernel preset. */
#pragma once

#include "checks/sign.h"

/* Whether a newer kernel is installed than the one that runs. No without the preset. It adds that
 * kernel, also without the preset if the host's folders are mounted. */
Sign sentinel_read_kernel(const Settings *settings, StrList *kernels);
bool sentinel_kernel_enters_host(const Settings *settings);
