/* The kernels that are installed on a host. */
#pragma once

#include "host/boot_files.h"

#define KERNELS_MAX 1024

/* Gives the newest installed release of the flavour of `running` if that is newer than `running`, and
 * otherwise NULL. Fails if no kernel of that flavour is installed, or with -EAGAIN if the newer one could
 * not boot yet. `now` is by the clock that dates files. The caller owns *ret. */
[[nodiscard]] int kernels_find_newer(const KernelFolders *folders, const char *running, Usec now, char **ret,
                                     Error *err);
