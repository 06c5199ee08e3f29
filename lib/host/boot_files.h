/* Whether a boot loader would find all that a kernel needs. A package unpacks the kernel first, and makes
 * these files afterwards. A reboot in between may not come back. */
#pragma once

#include "base/error.h"
#include "base/usec.h"

typedef struct KernelFolders {
    const char *modules; /* The host's /lib/modules. */
    const char *boot;    /* Its /boot. */
} KernelFolders;

/* Fails with -EAGAIN, and names what is missing. `now` is by the clock that dates files. */
[[nodiscard]] int boot_files_check(const KernelFolders *folders, const char *release, const char *running,
                                   Usec now, Error *err);
