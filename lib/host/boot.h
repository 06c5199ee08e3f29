#pragma once

#include "base/error.h"

/* The kernel's ID of this boot, which the kubelet reports too. The caller owns *ret. */
[[nodiscard]] int boot_id_read(char **ret, Error *err);
