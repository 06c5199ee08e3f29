/* The annotations that hold autoscalers off outlast the cycle record, until the verdict: a node that has just
 * come back is empty, and so the first to be scaled down. KEY_KEPT says what they were before. It is a record
 * of its own, because operators may remove the history. */
#pragma once

#include "records/node_patch.h"

/* For the patch that removes the cycle record. */
void kept_begin(NodePatch *patch, const Node *node);
/* For a patch that opens a verdict anew, with no cycle record. */
void kept_begin_again(NodePatch *patch, const Node *node);
/* Returns whether the Node has any to take back. */
bool kept_end(NodePatch *patch, const Node *node);
