/* Telling the container's files from the host's, and reaching the host's without a mount. */
#pragma once

#include "base/error.h"

#define HOST_ROOT "/proc/1/root"

/* Whether `path`, or the nearest folder above it that exists, is on the same mount as our root: so that no
 * volume is mounted there. False if that cannot be told. */
bool path_is_on_root_mount(const char *path);

/* Where `path` leads for a process whose root is `root`. The kernel would take a link such as
 * /var/run -> /run from our own root. What does not exist is kept as it is. The caller owns *ret. */
[[nodiscard]] int path_resolve_in(const char *root, const char *path, char **ret, Error *err);

/* The same in the root of the host's PID 1. The error says what the pod lacks. */
[[nodiscard]] int path_resolve_on_host(const char *path, char **ret, Error *err);
