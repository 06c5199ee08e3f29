/* hold, unhold, approve and request: each sets or removes one label or annotation on Nodes. */
#include <stdio.h>

#include "commands/commands.h"
#include "operator/requests.h"

static int edit_each(Session *session, NodeEdit *edit, const char *result, Error *err)
{
    /* A mistyped name should stop the command before it has changed any node. */
    FOR_EACH (name, session->words.items, session->words.count) {
        CLEAR(node_clear) Node node = {0};
        if (read_node(session->kube, *name, &node, err) < 0)
            return err->code;
    }
    FOR_EACH (name, session->words.items, session->words.count) {
        if (edit_node(session, *name, edit, err) < 0)
            return err->code;
        printf("%s: %s\n", *name, result);
    }
    return 0;
}

#define STEERING_VERB(verb, result, change)                                                      \
    static int verb##_edit([[maybe_unused]] Session *session, [[maybe_unused]] const Node *node, \
                           NodePatch *patch, [[maybe_unused]] Error *err)                        \
    {                                                                                            \
        change;                                                                                  \
        return 1;                                                                                \
    }                                                                                            \
    static int verb(Session *session, Error *err)                                                \
    {                                                                                            \
        return edit_each(session, verb##_edit, result, err);                                     \
    }                                                                                            \
    int command_##verb(int argc, char **argv)                                                    \
    {                                                                                            \
        return session_run(argc, argv, NEEDS_NODES, verb);                                       \
    }

STEERING_VERB(hold, "held", strmap_set(&patch->labels, KEY_HOLD, "true"))
STEERING_VERB(unhold, "not held", node_patch_unset(patch, node, KEY_HOLD))
STEERING_VERB(approve, "one reboot is approved", strmap_set(&patch->annotations, KEY_APPROVED, "true"))
STEERING_VERB(request, "one reboot is requested", strmap_set(&patch->annotations, KEY_REQUESTED, "true"))
