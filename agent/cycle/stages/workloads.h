/* Waiting for the workloads that the drain has taken pods from. */
#pragma once

#include "cycle/core/stage.h"

/* Before the commit: until the update has been seen to carry applications, this drain is its test. */
StageFunction await_replacements;
/* After the boot. One that does not come back gets a warning, and fails nobody. */
StageFunction await_workloads;
