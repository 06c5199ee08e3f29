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
    Edit cordon_edit, taints_edit, record_edit, history_edit, pending_edit, ticket_edit, update_edit;
    StrMap taints;
    CycleRecord record;
    History history;
    PendingReboot pending;
    Ticket ticket;
    PendingUpdate update;
} NodePatch;

static inline NodePatch node_patch_for(const Node *node)
{
    return (NodePatch){.version = node->version};
}

/* Each gives the record that the patch will store, which starts as a copy of the Node's. */
CycleRecord *node_patch_record(NodePatch *patch, const Node *node, Phase phase);
/* Changes to a history from a newer version are not stored. */
History *node_patch_history(NodePatch *patch, const Node *node);

/* Removes `key` wherever the Node has it, as a label or as an annotation. */
void node_patch_unset(NodePatch *patch, const Node *node, const char *key);

/* Adds or removes a PreferNoSchedule taint. Returns whether that changes anything. */
bool node_patch_taint(NodePatch *patch, const Node *node, const char *key, bool present);

/* Takes off the label of probation and the taint of a failure. Returns whether the Node has either. */
bool node_patch_unmark_health(NodePatch *patch, const Node *node);

/* Takes off the pending update. Returns whether the Node has one. */
bool node_patch_forget_update(NodePatch *patch, const Node *node);

/* Takes off what the pending-reboot record lists, and the record. */
void node_patch_undo_pending(NodePatch *patch, const Node *node);

/* A merge patch. */
char *node_patch_encode(const NodePatch *patch);
NodePatch node_patch_copy(const NodePatch *patch);
void node_patch_clear(NodePatch *patch);
