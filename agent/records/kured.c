#include "records/kured.h"

bool kured_shows_reboot(const Node *node)
{
    return strmap_has(&node->annotations, KEY_KURED_IN_PROGRESS);
}

void kured_show_reboot(NodePatch *patch, const Node *node, bool in_progress, Usec now)
{
    const char *earlier = strmap_get(&node->annotations, KEY_KURED_IN_PROGRESS);
    TimeText text = time_text_seconds(now);
    const char *since = earlier ? earlier : text.text;
    strmap_set(&patch->annotations, KEY_KURED_IN_PROGRESS, in_progress ? since : NULL);
    if (in_progress)
        strmap_set(&patch->annotations, KEY_KURED_MOST_RECENT, since);
}
