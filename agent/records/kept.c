#include "records/kept.h"

#include "base/text.h"

#define KEPT_VERSION 1

static const char *const KEYS[] = {KEY_AUTOSCALER_KEEP, KEY_KARPENTER_KEEP};

/* What others have changed since stays theirs. */
static bool is_still_set(const Node *node, const StrMap *earlier, const char *key)
{
    return strmap_has(earlier, key) && streq(strmap_get(&node->annotations, key), "true");
}

static void store(NodePatch *patch, const StrMap *earlier)
{
    CLEANUP(cJSON_Delete) cJSON *record = record_new(KEPT_VERSION);
    record_add_map(record, "annotations", earlier);
    CLEANUP(free) char *text = json_print(record);
    strmap_set(&patch->annotations, KEY_KEPT, text);
}

void kept_begin(NodePatch *patch, const Node *node)
{
    const StrMap *recorded = &node->record.annotations.earlier;
    CLEAR(strmap_clear) StrMap earlier = {0};
    FOR_EACH (key, KEYS, ARRAY_SIZE(KEYS))
        if (is_still_set(node, recorded, *key)) {
            strmap_set(&earlier, *key, strmap_get(recorded, *key));
            strmap_set(&patch->annotations, *key, "true");
        }
    if (earlier.count > 0)
        store(patch, &earlier);
}

void kept_begin_again(NodePatch *patch, const Node *node)
{
    if (strmap_has(&node->annotations, KEY_KEPT))
        return;
    CLEAR(strmap_clear) StrMap earlier = {0};
    FOR_EACH (key, KEYS, ARRAY_SIZE(KEYS)) {
        strmap_set(&earlier, *key, strmap_get(&node->annotations, *key));
        strmap_set(&patch->annotations, *key, "true");
    }
    store(patch, &earlier);
}

bool kept_end(NodePatch *patch, const Node *node)
{
    CLEAR(record_close)
    RecordReader reader = record_open(strmap_get(&node->annotations, KEY_KEPT), KEPT_VERSION);
    CLEAR(strmap_clear) StrMap earlier = record_map(&reader, "annotations");
    if (reader.state != RECORD_OK)
        return false;
    FOR_EACH (key, KEYS, ARRAY_SIZE(KEYS))
        if (is_still_set(node, &earlier, *key))
            strmap_set(&patch->annotations, *key, strmap_get(&earlier, *key));
    strmap_set(&patch->annotations, KEY_KEPT, NULL);
    return true;
}
