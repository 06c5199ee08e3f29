/* The two annotations of kured's --annotate-nodes, which other programs read. */
#pragma once

#include "records/node_patch.h"

bool kured_shows_reboot(const Node *node);
/* `now` is the API server's time. The annotation of the most recent need is never taken off. */
void kured_show_reboot(NodePatch *patch, const Node *node, bool in_progress, Usec now);
