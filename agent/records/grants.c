#include "records/grants.h"

#include "base/text.h"

/* Enough to tell one value from the next, and never 0. */
#define DIGESTS 999983
/* The plugin and the agent each know the API server's time to a second. */
#define CLOCKS_DIFFER_BY (2 * SECONDS)

static const char *value_after(const StrMap *changes, const StrMap *current, const char *key)
{
    const char *value = strmap_get(strmap_has(changes, key) ? changes : current, key);
    return value ? value : "\n";
}

static int digest_after(const NodePatch *patch, const Node *node, const char *key)
{
    Digest digest = DIGEST_OF(value_after(&patch->labels, &node->labels, key),
                              value_after(&patch->annotations, &node->annotations, key));
    return (int)(digest % DIGESTS) + 1;
}

static int digest_now(const Node *node, const char *key)
{
    return digest_after(&(NodePatch){0}, node, key);
}

void grants_note_request(CycleRecord *record, const Node *node)
{
    record->request = (Grant){digest_now(node, KEY_REQUESTED)};
}

void grants_note(CycleRecord *record, const Node *node)
{
    record->approval = (Grant){digest_now(node, KEY_APPROVED)};
    grants_note_request(record, node);
}

void grants_note_new(NodePatch *patch, const Node *node, const char *key, Usec now)
{
    if (node->record.state != RECORD_OK || !(streq(key, KEY_APPROVED) || streq(key, KEY_REQUESTED)))
        return;
    CycleRecord *record = node_patch_record(patch, node, node->record.phase);
    *(streq(key, KEY_APPROVED) ? &record->approval : &record->request) =
        (Grant){digest_after(patch, node, key), now};
}

static void use_up(NodePatch *patch, const Node *node, const char *key, Grant noted, Usec booted)
{
    bool unchanged = !noted.digest || noted.digest == digest_now(node, key);
    /* With no record, as after kured's reboot, nothing tells which came first. */
    if (node->record.state == RECORD_OK && unchanged &&
        (!noted.made || noted.made + CLOCKS_DIFFER_BY < booted))
        node_patch_unset(patch, node, key);
}

void grants_use_up_approval(NodePatch *patch, const Node *node)
{
    use_up(patch, node, KEY_APPROVED, node->record.approval, node->record.since);
}

void grants_use_up(NodePatch *patch, const Node *node, Usec booted)
{
    use_up(patch, node, KEY_APPROVED, node->record.approval, booted);
    use_up(patch, node, KEY_REQUESTED, node->record.request, booted);
    node_patch_unset(patch, node, KEY_EXCUSED);
}
