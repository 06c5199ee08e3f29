/* What the fleet has said of kernels, and what this node has found out about one. gates.c uses these. */
#pragma once

#include "cycle/core/stage.h"

/* CANCEL, with a status, if the reboot might bring a kernel that is held, or that the node has gone back
 * from.
 */
Result check_kernel_holds(const Facts *facts, const Settings *settings);
/* The approval of the node's expected kernel, if it has one. It has no reason. */
Steering kernel_approval(const Facts *facts);
