/* Going on after a halt, a reboot loop or a back-off: for the named nodes, or for all. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cluster/agents.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/verbs/commands.h"
#include "cycle/core/node_faults.h"
#include "records/account.h"
#include "records/version_list.h"

typedef struct Stopped {
    Usec now;
    const Failures *failed;
    StrList names;
} Stopped;

static bool has_failures(const Node *node)
{
    return node->history.consecutive_reboots > 0 || node->history.failed_cycles > 0 ||
           node->history.cancelled_cycles > 0 || node->history.next_try ||
           node->history.state == RECORD_UNREADABLE;
}

static void note_stopped(const Node *node, void *userdata)
{
    Stopped *stopped = userdata;
    if (has_failures(node) || node_is_overdue(node, stopped->now) ||
        failures_find(stopped->failed, &node->uid))
        strlist_add(&stopped->names, node->name);
}

typedef struct Forgiving {
    const Session *session;
    const Lock *lock;
    bool *accepted;
} Forgiving;

static int forgive(const Node *node, NodePatch *patch, const void *userdata, [[maybe_unused]] Error *err)
{
    const Forgiving *forgiving = userdata;
    const Session *session = forgiving->session;
    const Failure *counted = failures_find(&forgiving->lock->failed, &node->uid);
    bool failed = node->history.health.verdict == HEALTH_FAILED;
    /* Store on the Node a failure that only other agents have seen, or they would count it again. */
    char fault[CAUSE_SIZE];
    bool stranded = node->history.health.verdict == HEALTH_PENDING && !node_is_in_cycle(node) &&
                    find_node_faults(node, fault);
    if (counted && !counted->recovered && (node_is_on_probation(node) || stranded)) {
        account_fail(node_patch_history(patch, node), failure_cause(counted), kube_now(session->kube));
        failed = true;
    }
    if (has_failures(node)) {
        History *history = node_patch_history(patch, node);
        history->consecutive_reboots = 0;
        history_forget_failures(history);
    }
    /* Accepting a node ends the warnings about it, so it must have been named or selected. A node that is
     * still cordoned for its verify hook or its install needs `restore` instead. */
    *forgiving->accepted =
        session->given.nodes.count > 0 && failed && node->history.health.cycle != node->record.cycle;
    if (*forgiving->accepted) {
        account_conclude(node_patch_history(patch, node), HEALTH_ACCEPTED, 0, kube_now(session->kube));
        node_patch_unmark_health(patch, node);
    }
    if (session->given.nodes.count > 0 && node->history.trial.state == TRIAL_REVERTED)
        node_patch_history(patch, node)->trial.state = TRIAL_POSTPONED;
    if (session->given.nodes.count > 0 && !failed && health_blames_update(&node->history.health))
        node_patch_history(patch, node)->health.update = (Id){0};
    /* Otherwise the next holder would count it again. */
    if (node_is_overdue(node, kube_now(session->kube)))
        strmap_set(&patch->annotations, KEY_EXCUSED, "true");
    return patch->history_edit != EDIT_KEEP || patch->annotations.count > 0;
}

static bool is_failed(const Lock *lock, const char *name)
{
    FOR_EACH (failure, lock->failed.items, lock->failed.count)
        if (streq(failure->node, name))
            return true;
    return false;
}

/* Naming a failed node lifts the halt, unless too many others are left. */
static int forget_failures(Lock *lock, const void *userdata)
{
    const StrList *names = userdata;
    Failures *failed = &lock->failed;
    bool lifts = names->count == 0 && failed->state != RECORD_ABSENT;
    FOR_EACH (name, names->items, names->count)
        lifts |= is_failed(lock, *name);
    if (!lifts)
        return 0;
    if (names->count == 0)
        failures_clear(failed);
    failed->halted_at = 0;
    for (size_t i = failed->count; i-- > 0;)
        if (failed->items[i].recovered || strlist_has(names, failed->items[i].node))
            failures_remove(failed, i);
    return 1;
}

/* Stops at a typo before anything is changed. A failed node may be named even if it has been deleted. */
static int check_names(const Session *session, const Lock *lock, Error *err)
{
    FOR_EACH (name, session->given.nodes.items, session->given.nodes.count) {
        CLEAR(node_clear) Node node = {0};
        if (!is_failed(lock, *name) && read_node(session->kube, *name, &node, err) < 0)
            return err->code;
    }
    return 0;
}

/* `settings` are the agents', or NULL. */
static int tell_what_still_stops(Session *session, const Settings *settings, Error *err)
{
    CLEAR(lock_clear) Lock lock = {0};
    if (read_lock(session, &lock, err) < 0)
        return err->code;
    char failed[400] = "";
    FOR_EACH (failure, lock.failed.items, lock.failed.count)
        TEXT_LIST_ADD(failed, failure->node);
    if (lock_halts(&lock, settings ? settings->max_failed_nodes : FAILURES_MAX))
        printf("the rollout is still halted%s%s; \"rota resume\" with no node lifts that\n",
               failed[0] ? ", and these nodes count as failed: " : "", failed);
    else if (!settings && failed[0])
        printf("no agent has published --max-failed-nodes, so these failed nodes may still halt it: %s\n",
               failed);
    for (VersionKind kind = 0; kind < VERSION_KIND_COUNT; kind++) {
        const char *noun = VERSIONINGS[kind].noun;
        CLEAR(version_list_clear)
        VersionList held = version_list_parse(kind, lock.held[kind], kube_now(session->kube));
        FOR_EACH (hold, held.items, held.count)
            printf("%s %s is still %s; \"rota unhold --%s=%s\" lifts that\n", noun, hold->version.text,
                   steering_text("held", hold->steering).text, noun, hold->version.text);
    }
    if (lock_pause(&lock, kube_now(session->kube)).set)
        puts("the fleet is still paused; \"rota unpause\" lifts that");
    return 0;
}

int verb_resume(Session *session, Error *err)
{
    if (read_named_daemonset(session, err) < 0)
        return err->code;
    CLEANUP(settings_free) Settings *settings = agents_shared_settings(session->kube, session->daemonset);
    CLEAR(lock_clear) Lock lock = {0};
    if (read_lock(session, &lock, err) < 0 ||
        (session->given.selector_text ? name_given_nodes(session, err) : check_names(session, &lock, err)) <
            0)
        return err->code;

    Stopped stopped = {kube_now(session->kube), &lock.failed};
    int r = session->given.nodes.count > 0
                ? 0
                : list_nodes(session->kube, KUBE_METADATA_LIST, note_stopped, &stopped, err);
    CLEAR(strlist_clear) StrList found = stopped.names;
    if (r < 0)
        return r;

    bool any = false;
    const StrList *names = session->given.nodes.count > 0 ? &session->given.nodes : &found;
    FOR_EACH (name, names->items, names->count) {
        bool accepted = false;
        r = edit_node(session->kube, *name, forgive, &(Forgiving){session, &lock, &accepted}, err);
        if (r < 0 && !(r == -ENOENT && is_failed(&lock, *name)))
            return r;
        if (r > 0)
            printf("%s: its failures are forgotten%s\n", *name,
                   accepted ? ", and it is accepted as it is" : "");
        any |= r > 0;
    }

    r = edit_lock(session, forget_failures, &session->given.nodes, err);
    if (r < 0)
        return r;
    if (r > 0 && session->given.nodes.count == 0)
        puts("the failed nodes are no longer counted");
    else if (r > 0 && !any)
        puts("of the nodes that were named, none counts as failed any more");
    else if (!any)
        printf("there is nothing to resume%s\n", session->given.nodes.count > 0 ? " on these nodes" : "");
    return tell_what_still_stops(session, settings, err);
}
