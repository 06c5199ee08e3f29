/* An approval or a request is good for one boot, and only for one that begins after it was made. */
#pragma once

#include "records/node_patch.h"

/* Notes both in `record`, as the Node has them before its boot. */
void grants_note(CycleRecord *record, const Node *node);
/* For a reboot that follows an install. The approval that the install had stays noted. */
void grants_note_request(CycleRecord *record, const Node *node);
/* For a patch that sets `key` at `now`. In a cycle the value may be the same as before, and the boot over. */
void grants_note_new(NodePatch *patch, const Node *node, const char *key, Usec now);
/* Removes those that were made before the boot, which began no earlier than `booted`, and any excuse. */
void grants_use_up(NodePatch *patch, const Node *node, Usec booted);
/* For a cycle that has ended with no boot, which leaves a request for one open. */
void grants_use_up_approval(NodePatch *patch, const Node *node);
