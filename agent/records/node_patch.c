#include "records/node_patch.h"

#include "base/text.h"

void node_patch_set_record(NodePatch *patch, CycleRecord record)
{
    patch->record_edit = EDIT_SET;
    patch->record = record;
    patch->record.state = RECORD_OK;
    strmap_set(&patch->labels, KEY_CYCLE, phase_name(record.phase));
}

void node_patch_set_history(NodePatch *patch, const Node *node, const History *history)
{
    if (node->history.state == RECORD_NEWER)
        return;
    patch->history_edit = EDIT_SET;
    patch->history = *history;
    patch->history.state = RECORD_OK;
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

static void undo_changes(StrMap *patch, const StrMap *current, const Changes *changes)
{
    FOR_EACH (set, changes->set.pairs, changes->set.count)
        if (streq(strmap_get(current, set->key), set->value))
            strmap_set(patch, set->key, strmap_get(&changes->earlier, set->key));
}

void node_patch_undo_cycle(NodePatch *patch, const Node *node)
{
    undo_changes(&patch->labels, &node->labels, &node->record.labels);
    undo_changes(&patch->annotations, &node->annotations, &node->record.annotations);
    if (node->record.cordon == CORDON_OURS)
        patch->cordon_edit = EDIT_REMOVE;
    patch->record_edit = EDIT_REMOVE;
    strmap_set(&patch->labels, KEY_CYCLE, NULL);
}

void node_patch_undo_pending(NodePatch *patch, const Node *node)
{
    if (node->pending.taint[0])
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

    if (patch->cordon_edit != EDIT_KEEP)
        json_add_bool(json_ensure_object(root, "spec"), "unschedulable", patch->cordon_edit == EDIT_SET);
    if (patch->taints_edit != EDIT_KEEP) {
        cJSON *taints = json_add_array(json_ensure_object(root, "spec"), "taints");
        FOR_EACH (taint, patch->taints.pairs, patch->taints.count)
            cJSON_AddItemToArray(taints, must(cJSON_CreateRaw(taint->value)));
    }
    return json_print(root);
}

void node_patch_clear(NodePatch *patch)
{
    strmap_clear(&patch->labels);
    strmap_clear(&patch->annotations);
    strmap_clear(&patch->taints);
    cycle_record_clear(&patch->record);
    *patch = (NodePatch){0};
}
