/* What the fleet has said of kernels and updates, and what this node has found out about one. */
#pragma once

#include "cycle/core/stage.h"

/* CANCEL, with a status, if a reboot might bring a kernel that is held, or that the node has gone back from.
 */
Result check_kernel_holds(const Facts *facts);
/* The same if the update is held, brings such a kernel, or has failed on this node. */
Result check_update_holds(const Facts *facts);
/* The fleet's approval of that kernel or update, if it has one. It has no reason. */
Steering version_approval(const Facts *facts, VersionKind kind, const Id *version);
bool kernel_is_held(const Facts *facts, const Id *kernel);
