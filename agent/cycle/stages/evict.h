/* Emptying the node, and letting it settle. */
#pragma once

#include "cycle/stage.h"

StageFunction record_wait, check_budgets, await_jobs, evict, settle;

/* Whether pods are left, and --force-reboot has given up on them. */
bool drain_is_forced(const Facts *facts, const Settings *settings);
