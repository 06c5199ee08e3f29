#include "records/node_patch.h"

#include "base/text.h"

CycleRecord *node_patch_record(NodePatch *patch, const Node *node, Phase phase)
{
    ASSERT(patch->record_edit == EDIT_KEEP);
    patch->record_edit = EDIT_SET;
    patch->record = cycle_record_copy(&node->record);
    patch->record.state = RECORD_OK;
    patch->record.phase = phase;
    strmap_set(&patch->labels, KEY_CYCLE, phase_name(phase));
    return &patch->record;
}

History *node_patch_history(NodePatch *patch, const Node *node)
{
    if (patch->history.state != RECORD_OK) {
        patch->history = history_copy(&node->history);
        patch->history.state = RECORD_OK;
        patch->history_edit = node->history.state == RECORD_NEWER ? EDIT_KEEP : EDIT_SET;
    }
    return &patch->history;
}

void node_patch_unset(NodePatch *patch, const Node *node, const char *key)
{
    if (strmap_has(&node->labels, key))
        strmap_set(&patch->labels, key, NULL);
    if (strmap_has(&node->annotations, key))
        strmap_set(&patch->annotations, key, NULL);
}

bool node_patch_taint(NodePatch *patch, const Node *node, const char *key, bool present)
{
    CLEANUP(free) char *name = xasprintf("%s:PreferNoSchedule", key);
    if (strmap_has(patch->taints_edit == EDIT_SET ? &patch->taints : &node->taints, name) == present)
        return false;

    /* The API server replaces the list whole. */
    if (patch->taints_edit != EDIT_SET)
        patch->taints = strmap_copy(&node->taints);
    patch->taints_edit = EDIT_SET;
    if (!present) {
        strmap_remove(&patch->taints, name);
        return true;
    }
    CLEANUP(cJSON_Delete) cJSON *taint = json_new_object();
    json_add_string(taint, "key", key);
    json_add_string(taint, "effect", "PreferNoSchedule");
    CLEANUP(free) char *text = json_print(taint);
    strmap_set(&patch->taints, name, text);
    return true;
}

bool node_patch_unmark_health(NodePatch *patch, const Node *node)
{
    node_patch_unset(patch, node, KEY_PROBATION);
    return node_patch_taint(patch, node, KEY_UNHEALTHY, false) || strmap_has(&node->labels, KEY_PROBATION);
}

bool node_patch_forget_update(NodePatch *patch, const Node *node)
{
    if (node->update.state != RECORD_ABSENT)
        patch->update_edit = EDIT_REMOVE;
    return node->update.state != RECORD_ABSENT;
}

void node_patch_undo_pending(NodePatch *patch, const Node *node)
{
    if (node->pending.taint)
        node_patch_taint(patch, node, node->pending.taint, false);
    if (node->pending.annotated)
        strmap_set(&patch->annotations, KEY_KURED_IN_PROGRESS, NULL);
    patch->pending_edit = EDIT_REMOVE;
}

/* Frees `text`. */
static void add_record(cJSON *annotations, const char *key, Edit edit, char *text)
{
    if (edit != EDIT_KEEP)
        json_add_string(annotations, key, edit == EDIT_SET ? text : NULL);
    free(text);
}

char *node_patch_encode(const NodePatch *patch)
{
    CLEANUP(cJSON_Delete) cJSON *root = json_new_object();
    cJSON *metadata = json_ensure_object(root, "metadata");
    record_add_string(metadata, "resourceVersion", patch->version.text);
    record_add_map(metadata, "labels", &patch->labels);

    cJSON *annotations = json_ensure_object(metadata, "annotations");
    json_add_strmap(annotations, &patch->annotations);
    add_record(annotations, KEY_CYCLE_RECORD, patch->record_edit, cycle_record_encode(&patch->record));
    add_record(annotations, KEY_HISTORY, patch->history_edit, history_encode(&patch->history));
    add_record(annotations, KEY_PENDING_REBOOT, patch->pending_edit, pending_reboot_encode(&patch->pending));
    add_record(annotations, KEY_TICKET, patch->ticket_edit, ticket_encode(&patch->ticket));
    add_record(annotations, KEY_UPDATE, patch->update_edit, pending_update_encode(&patch->update));

    if (patch->cordon_edit != EDIT_KEEP)
        json_add_bool(json_ensure_object(root, "spec"), "unschedulable", patch->cordon_edit == EDIT_SET);
    if (patch->taints_edit != EDIT_KEEP) {
        cJSON *taints = json_add_array(json_ensure_object(root, "spec"), "taints");
        FOR_EACH (taint, patch->taints.pairs, patch->taints.count)
            cJSON_AddItemToArray(taints, must(cJSON_CreateRaw(taint->value)));
    }
    return json_print(root);
}

NodePatch node_patch_copy(const NodePatch *patch)
{
    NodePatch copy = *patch;
    copy.labels = strmap_copy(&patch->labels);
    copy.annotations = strmap_copy(&patch->annotations);
    copy.taints = strmap_copy(&patch->taints);
    copy.record = cycle_record_copy(&patch->record);
    copy.history = history_copy(&patch->history);
    copy.pending = pending_reboot_copy(&patch->pending);
    copy.ticket = ticket_copy(&patch->ticket);
    copy.update = pending_update_copy(&patch->update);
    return copy;
}

void node_patch_clear(NodePatch *patch)
{
    strmap_clear(&patch->labels);
    strmap_clear(&patch->annotations);
    strmap_clear(&patch->taints);
    cycle_record_clear(&patch->record);
    history_clear(&patch->history);
    pending_reboot_clear(&patch->pending);
    ticket_clear(&patch->ticket);
    pending_update_clear(&patch->update);
    *patch = (NodePatch){0};
}
