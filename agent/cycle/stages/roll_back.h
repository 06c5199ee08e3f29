/* Ending a cycle without a reboot. */
#pragma once

#include "cycle/core/stage.h"

StageFunction roll_back;
