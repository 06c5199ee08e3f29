/* Emptying the node, and letting it settle. */
#pragma once

#include "cycle/stage.h"

StageFunction evict, settle;

/* Whether pods are left, and --force-reboot has given up on them. */
bool drain_is_forced(const Facts *facts, const Settings *settings);
