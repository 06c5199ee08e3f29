/* hold, unhold and approve with --kernel or --update. Each changes one of the DaemonSet's lists. */
#pragma once

#include "cli/cluster/session.h"

[[nodiscard]] int hold_version(Session *session, bool set, Error *err);
[[nodiscard]] int approve_version(Session *session, bool set, Error *err);
