/* Waiting to be called, and taking a slot. */
#pragma once

#include "cycle/core/stage.h"

StageFunction take_slot;
