/* With a slot in hand: whether the cluster can spare this node. P1 rests on this coming after the slot and
 * before the cycle record. */
#pragma once

#include "cycle/core/stage.h"

StageFunction count_others;
