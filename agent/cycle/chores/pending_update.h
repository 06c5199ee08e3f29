/* Checking for updates between cycles, and storing what each check has found. */
#pragma once

#include "cycle/core/stage.h"

StageFunction look_for_updates;
