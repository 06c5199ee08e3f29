/* Keeping the account of past cycles. It is worked out from what a patch changes, so no stage has to. */
#pragma once

#include "records/node_patch.h"

/* What the Node's records tell so far of the cycle that began at `started`. */
PastCycle account_open(const Node *node, Usec started);

/* Adds the end of a cycle, or its verdict, if `patch` stores one. `booted` is when the node was seen to be
 * up again, if it has rebooted. */
void account_update(NodePatch *patch, const Node *node, Usec booted, Usec now);
