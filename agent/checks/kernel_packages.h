/* Which kernel a package holds. */
#pragma once

#include "base/collections.h"

/* Adds its release to `kernels`, if it holds one. `version` may be NULL, and only an RPM needs it. */
void add_kernel_of_package(const char *name, const char *version, StrList *kernels);
