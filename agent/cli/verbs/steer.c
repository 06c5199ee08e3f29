/* hold, unhold, approve and request: each sets or removes one label or annotation on Nodes. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cluster/nodes.h"
#include "cli/commands.h"
#include "cli/verbs/watchlist.h"

#define URGENT_FOR (24 * HOURS)
/* So that a forgotten one cannot fire next week. */
#define URGENT_FOR_AT_MOST (7 * DAYS)

typedef struct Change {
    const char *key;
    const char *value; /* NULL takes it back. */
    Usec now;
    Watchlist *watchlist; /* Optional. */
} Change;

static int apply(const Node *node, NodePatch *patch, const void *userdata, [[maybe_unused]] Error *err)
{
    const Change *change = userdata;
    Steering earlier = node_steering(node, change->key, change->now);
    node_patch_unset(patch, node, change->key);
    /* A label can be selected by, but has no room for a reason or an end. */
    if (change->value)
        strmap_set(streq(change->key, KEY_HOLD) && streq(change->value, "true") ? &patch->labels
                                                                                : &patch->annotations,
                   change->key, change->value);
    /* An ordinary request is still there when the urgent one has expired. */
    bool lasting = (earlier.set && earlier.until == NEVER) ||
                   steering_parse(strmap_get(&node->labels, change->key), 0).set;
    if (lasting && steering_parse(change->value, 0).urgent) {
        strmap_remove(&patch->labels, change->key);
        if (!strmap_has(&node->labels, change->key))
            strmap_set(&patch->labels, change->key, "true");
    }
    if (change->watchlist)
        watchlist_expect(change->watchlist, node);
    return 1;
}

/* `state` is as in "held". */
static int steer(Session *session, Change change, const char *state, Error *err)
{
    Steering shown = steering_parse(change.value, 0);
    shown.reason_length = 0;
    change.now = kube_now(session->kube);
    FOR_EACH (name, session->given.nodes.items, session->given.nodes.count) {
        if (edit_node(session->kube, *name, apply, &change, err) < 0)
            return err->code;
        printf("%s: %s\n", *name, steering_text(state, shown).text);
    }
    return 0;
}

static int steer_given_nodes(Session *session, const char *key, bool set, const char *state, Error *err)
{
    if (name_given_nodes(session, err) < 0)
        return err->code;
    CLEANUP(free)
    char *value = set ? steering_encode(session->given.reason, session_end_time(session, 0), false) : NULL;
    return steer(session, (Change){key, value}, state, err);
}

int verb_hold(Session *session, Error *err)
{
    return steer_given_nodes(session, KEY_HOLD, true, "held", err);
}

int verb_unhold(Session *session, Error *err)
{
    return steer_given_nodes(session, KEY_HOLD, false, "not held", err);
}

int verb_approve(Session *session, Error *err)
{
    return steer_given_nodes(session, KEY_APPROVED, true, "one reboot is approved", err);
}

int verb_request(Session *session, Error *err)
{
    const Arguments *given = &session->given;
    if (given->cancel)
        return steer_given_nodes(session, KEY_REQUESTED, false, "no reboot is requested", err);
    if (given->now && given->duration > URGENT_FOR_AT_MOST)
        return error_set(err, -ERANGE, "an urgent request may last for 7d at most");
    if (name_given_nodes(session, err) < 0)
        return err->code;

    CLEAR(watchlist_clear) Watchlist watchlist = {0};
    CLEANUP(free)
    char *value =
        steering_encode(given->reason, session_end_time(session, given->now ? URGENT_FOR : 0), given->now);
    if (steer(session, (Change){KEY_REQUESTED, value, .watchlist = &watchlist}, "one reboot is requested",
              err) < 0)
        return err->code;
    return given->wait ? watchlist_await(&watchlist, session, err) : 0;
}
