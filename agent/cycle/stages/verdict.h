/* After the uncordon: does the node pass, or has it failed? */
#pragma once

#include "cycle/core/stage.h"

StageFunction adopt_verdict, await_pods, keep_watch, judge_health;
