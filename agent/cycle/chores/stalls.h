/* Warning, once, of a cycle that takes too long. The DaemonSet records that somebody has. */
#pragma once

#include "cycle/core/stage.h"

StageFunction report_own_stall;

/* When a phase that began at `since` counts as stalled, in the API server's time. */
Usec stall_time(const Settings *settings, Phase phase, Usec since);
/* Reports the stall of `slot` in `phase`. DONE if that has been done. */
Result report_stall(const Facts *facts, const Settings *settings, const Slot *slot, const Node *node,
                    Phase phase, const char *detail);
