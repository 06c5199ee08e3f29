/* hold, unhold, approve and request: each sets or removes one label or annotation on Nodes. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/nodes.h"
#include "cli/session.h"

typedef struct Steering {
    enum {
        SET_LABEL,
        SET_ANNOTATION,
        UNSET
    } change;
    const char *key, *result;
} Steering;

static int apply(const Node *node, NodePatch *patch, const void *userdata, [[maybe_unused]] Error *err)
{
    const Steering *steering = userdata;
    if (steering->change == UNSET)
        node_patch_unset(patch, node, steering->key);
    else
        strmap_set(steering->change == SET_LABEL ? &patch->labels : &patch->annotations, steering->key,
                   "true");
    return 1;
}

static int steer(Session *session, Steering steering, Error *err)
{
    /* A mistyped name should stop the command before it has changed any node. */
    FOR_EACH (name, session->words.items, session->words.count) {
        CLEAR(node_clear) Node node = {0};
        if (read_node(session->kube, *name, &node, err) < 0)
            return err->code;
    }
    FOR_EACH (name, session->words.items, session->words.count) {
        if (edit_node(session->kube, *name, apply, &steering, err) < 0)
            return err->code;
        printf("%s: %s\n", *name, steering.result);
    }
    return 0;
}

static int hold(Session *session, Error *err)
{
    return steer(session, (Steering){SET_LABEL, KEY_HOLD, "held"}, err);
}

int command_hold(int argc, char **argv)
{
    return session_run(argc, argv, NEEDS_NODES, hold);
}

static int unhold(Session *session, Error *err)
{
    return steer(session, (Steering){UNSET, KEY_HOLD, "not held"}, err);
}

int command_unhold(int argc, char **argv)
{
    return session_run(argc, argv, NEEDS_NODES, unhold);
}

static int approve(Session *session, Error *err)
{
    return steer(session, (Steering){SET_ANNOTATION, KEY_APPROVED, "one reboot is approved"}, err);
}

int command_approve(int argc, char **argv)
{
    return session_run(argc, argv, NEEDS_NODES, approve);
}

static int request(Session *session, Error *err)
{
    return steer(session, (Steering){SET_ANNOTATION, KEY_REQUESTED, "one reboot is requested"}, err);
}

int command_request(int argc, char **argv)
{
    return session_run(argc, argv, NEEDS_NODES, request);
}
