/* Ending a cycle that kured began on this node, of which its entry in the lock is the only record. */
#pragma once

#include "cycle/core/stage.h"

StageFunction finish_for_kured;
