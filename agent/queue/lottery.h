/* Waiting for a slot, and taking one. When one frees, the waiters draw lots for it. */
#pragma once

#include "cycle/stage.h"

StageFunction take_slot;
