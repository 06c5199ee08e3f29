/* Emptying the node, and letting it settle. */
#pragma once

#include "cycle/core/stage.h"

/* For the stages of the drain, which look at its report and keep it running. */
Result draining(const Settings *settings, Result result);
/* Goes on with `wait`, unless the drained node has been held back for too long. */
Result hold_back(const Facts *facts, Result wait, Usec held_for, const char *cause);

StageFunction record_wait, record_broken_replicas, check_budgets, await_jobs, evict, settle;

/* Of --drain-timeout, or NEVER. */
Usec drain_time_left(const Facts *facts, const Settings *settings);
/* Whether pods are left, and --force-reboot has given up on them. */
bool drain_is_forced(const Facts *facts, const Settings *settings);
