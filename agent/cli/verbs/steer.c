/* hold, unhold, approve, request, drain and uncordon: each sets or removes one label or annotation on Nodes.
 */
#include <stdio.h>

#include "base/text.h"
#include "cli/cluster/agents.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/verbs/commands.h"
#include "cli/verbs/goals.h"
#include "cli/verbs/steer_version.h"
#include "records/grants.h"

#define URGENT_FOR (24 * HOURS)
/* So that a forgotten one cannot fire next week. */
#define URGENT_FOR_AT_MOST (7 * DAYS)

typedef struct Change {
    const char *key;
    const char *value; /* NULL takes it back. */
    Usec now;
    Watchlist *watchlist; /* Optional. */
    Node *changed;        /* Gets the Node as it was. */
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
    bool lasting = earlier.set && (earlier.until == NEVER || strmap_has(&node->labels, change->key));
    if (lasting && steering_parse(change->value, 0).urgent) {
        strmap_remove(&patch->labels, change->key);
        if (!strmap_has(&node->labels, change->key))
            strmap_set(&patch->labels, change->key, "true");
    }
    if (change->watchlist)
        watchlist_expect(change->watchlist, node);
    if (change->value)
        grants_note_new(patch, node, change->key, change->now);
    node_clear(change->changed);
    *change->changed = node_copy(node);
    return 1;
}

/* Whoever may change Nodes, but not list DaemonSets and pods, is left with agents that are not listed. */
static int find_agents(Session *session, Agents *agents, Error *err)
{
    int r = read_named_daemonset(session, err);
    if (r >= 0)
        r = agents_list(agents, session, err);
    if (r < 0 && r != -EEXIST)
        return r == -EACCES ? 0 : r;

    /* Another release may have them. */
    CLEAR(strlist_clear) StrList without = {0};
    FOR_EACH (name, session->given.nodes.items, session->given.nodes.count)
        if (!agents_find(agents, *name))
            strlist_add(&without, *name);
    r = agents_search(agents, session, &without, err);
    return r == -EACCES ? 0 : r;
}

static bool lacks_agent(const Agents *agents, const Node *node, char *cause, size_t size)
{
    const AgentPod *pod = agents_find(agents, node->name);
    if (pod && pod->is_kured)
        text_format(cause, size, "kured runs there, and ignores this");
    else if (!agents->listed && node->condition.required == ANSWER_NONE)
        text_format(cause, size, "none has reported from it");
    else
        return !node_is_down_for_reboot(node) && !node_is_in_maintenance(node) &&
               agent_is_gone(agents, node->name, node->ready, cause, size);
    return true;
}

/* Whether the change is meant to stop a reboot that has been asked for, or an install that has begun. */
static bool comes_too_late(const Change *change, const Node *node)
{
    bool stops = change->value ? streq(change->key, KEY_HOLD) : streq(change->key, KEY_REQUESTED);
    bool installs = change->value && node_is_installing(node);
    return stops && (installs || (node->record.phase == PHASE_REBOOTING &&
                                  id_equal(&node->boot_id, &node->record.boot_id)));
}

static bool is_idle_uncordon(const Change *change, const Node *node)
{
    return streq(change->key, KEY_MAINTENANCE) && !change->value &&
           node->record.purpose != PURPOSE_MAINTENANCE &&
           steering_is_withdrawn(&node->labels, &node->annotations, KEY_MAINTENANCE);
}

/* `state` is as in "held". Fails, after every node has had its change, if one of them will not act on it. */
static int steer(Session *session, Change change, const char *state, Error *err)
{
    CLEAR(agents_clear) Agents agents = {0};
    if ((change.value ? find_agents(session, &agents, err) : check_named_daemonset(session, err)) < 0)
        return err->code;

    Steering shown = steering_parse(change.value, 0);
    shown.reason_length = 0;
    char without_agent[300] = "", too_late[300] = "", cause[400];
    bool installs = false;
    FOR_EACH (name, session->given.nodes.items, session->given.nodes.count) {
        CLEAR(node_clear) Node node = {0};
        change.changed = &node;
        change.now = kube_now(session->kube);
        if (edit_node(session->kube, *name, apply, &change, err) < 0)
            return err->code;
        SteeringText result = steering_text(state, shown);
        if (comes_too_late(&change, &node)) {
            printf("%s: too late for the %s; after that: %s\n", *name,
                   node_is_installing(&node) ? "install that it has begun" : "reboot that it has asked for",
                   result.text);
            TEXT_LIST_ADD(too_late, *name);
            installs |= node_is_installing(&node);
        } else if (is_idle_uncordon(&change, &node)) {
            printf("%s: it is not in maintenance%s\n", *name,
                   node.unschedulable && !node_is_in_cycle(&node)
                       ? "; its cordon is not rota's, and \"kubectl uncordon\" lifts it"
                       : "");
        } else if (change.value && lacks_agent(&agents, &node, cause, sizeof(cause))) {
            printf("%s: %s, but it has no agent: %s\n", *name, result.text, cause);
            TEXT_LIST_ADD(without_agent, *name);
        } else {
            printf("%s: %s\n", *name, result.text);
        }
    }
    if (too_late[0])
        return error_set(err, -EBUSY, "the %s goes ahead on %s", installs ? "update" : "reboot", too_late);
    /* The agent may come while the command waits. */
    if (without_agent[0] && !session->given.wait)
        return error_set(err, -ESRCH, "no agent runs on %s; the change is stored, and counts once one does",
                         without_agent);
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
    if (session->given.version.text[0])
        return hold_version(session, true, err);
    return steer_given_nodes(session, KEY_HOLD, true, "held", err);
}

int verb_unhold(Session *session, Error *err)
{
    if (session->given.version.text[0])
        return hold_version(session, false, err);
    return steer_given_nodes(session, KEY_HOLD, false, "not held", err);
}

int verb_approve(Session *session, Error *err)
{
    bool set = !session->given.cancel;
    if (session->given.version.text[0])
        return approve_version(session, set, err);
    return steer_given_nodes(session, KEY_APPROVED, set,
                             set ? "one reboot is approved" : "no reboot is approved", err);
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

    if (given->nodes.count == 0) {
        printf("no node runs a kernel below %s\n", given->kernel_below.text);
        return 0;
    }
    CLEAR(watchlist_clear)
    Watchlist watchlist = {given->kernel_below.text[0] ? &GOAL_PATCHED : &GOAL_REBOOTED, given->kernel_below};
    CLEANUP(free)
    char *value =
        steering_encode(given->reason, session_end_time(session, given->now ? URGENT_FOR : 0), given->now);
    if (steer(session, (Change){KEY_REQUESTED, value, .watchlist = &watchlist}, "one reboot is requested",
              err) < 0)
        return err->code;
    return given->wait ? watchlist_await(&watchlist, session, err) : 0;
}

/* `value` is NULL to hand the nodes back. */
static int steer_maintenance(Session *session, const char *value, Error *err)
{
    CLEAR(watchlist_clear) Watchlist watchlist = {value ? &GOAL_DRAINED : &GOAL_HANDED_BACK};
    if (name_given_nodes(session, err) < 0 ||
        steer(session, (Change){KEY_MAINTENANCE, value, .watchlist = &watchlist},
              value ? "to be drained in its turn" : "handed back", err) < 0)
        return err->code;
    return session->given.wait ? watchlist_await(&watchlist, session, err) : 0;
}

int verb_drain(Session *session, Error *err)
{
    CLEANUP(free) char *value = steering_encode(session->given.reason, NEVER, false);
    return steer_maintenance(session, value, err);
}

int verb_uncordon(Session *session, Error *err)
{
    return steer_maintenance(session, NULL, err);
}
