/* Ending a cycle without a reboot. */
#pragma once

#include "cycle/stage.h"

StageFunction roll_back;
