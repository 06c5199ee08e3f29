/* With a slot in hand: whether the cluster can spare this node. P1 rests on this coming after the slot and
 * before the cycle record. */
#pragma once

#include "cycle/core/stage.h"

StageFunction count_others;
/* Whether the cluster can do without one more. It comes after the look at the nodes on probation, so that one
 * which is down is counted as failed, and does not only keep the rest waiting. */
StageFunction spare_this_node;
