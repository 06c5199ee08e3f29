/* One change to a Node, together with the records that go with it. */
#pragma once

#include "records/node.h"

typedef enum Edit {
    EDIT_KEEP,
    EDIT_SET,
    EDIT_REMOVE,
} Edit;

typedef struct NodePatch {
    Id version;                 /* It applies to this version or not at all. */
    StrMap labels, annotations; /* A NULL value removes the key. */
    Edit cordon_edit, taints_edit, record_edit, history_edit, pending_edit;
    StrMap taints;
    CycleRecord record;
    History history;
    PendingReboot pending;
} NodePatch;

static inline NodePatch node_patch_for(const Node *node)
{
    return (NodePatch){.version = node->version};
}

/* Sets the label and the annotation, and takes what `mark` owns. */
void node_patch_set_record(NodePatch *patch, CycleRecord record);
/* Does nothing if the Node's history is from a newer version. */
void node_patch_set_history(NodePatch *patch, const Node *node, const History *history);
/* Removes `key` wherever the Node has it, as a label or as an annotation. */
void node_patch_unset(NodePatch *patch, const Node *node, const char *key);

/* Adds or removes a PreferNoSchedule taint. Returns whether that changes anything. */
bool node_patch_taint(NodePatch *patch, const Node *node, const char *key, bool present);

/* Undoes what the mark records and removes it. What others have changed since stays theirs. */
void node_patch_undo_cycle(NodePatch *patch, const Node *node);
/* The same for the notice. */
void node_patch_undo_pending(NodePatch *patch, const Node *node);

/* A merge patch. */
char *node_patch_encode(const NodePatch *patch);
void node_patch_clear(NodePatch *patch);
