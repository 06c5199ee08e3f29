/* hold, unhold and approve with --kernel. Each changes one of the DaemonSet's lists of kernels. */
#pragma once

#include "cli/cluster/session.h"

[[nodiscard]] int hold_kernel(Session *session, bool set, Error *err);
[[nodiscard]] int approve_kernel(Session *session, bool set, Error *err);
