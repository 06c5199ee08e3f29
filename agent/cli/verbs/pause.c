/* rota pause and unpause. The chart's uninstall hook is a pause that waits. */
#include <stdio.h>

#include "base/array.h"
#include "base/loop.h"
#include "base/text.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/cluster/requests.h"
#include "cli/verbs/commands.h"
#include "records/kept.h"

#define POLL_EVERY (1 * SECONDS)
/* An agent that has just taken a slot writes its cycle record at once, or sees the pause. */
#define RECORD_FOLLOWS_WITHIN (5 * SECONDS)
/* After --wait. The chart gives its hook 45 s more than that, to start in too. */
#define CONDITIONS_REMOVED_WITHIN (20 * SECONDS)

typedef struct Unclean {
    bool uninstalling;
    char names[500];
    bool leftovers, in_maintenance;
} Unclean;

static void note_unclean(const Node *node, void *userdata)
{
    Unclean *unclean = userdata;
    unclean->leftovers |=
        node->ticket.state != RECORD_ABSENT || node->history.silence_due || node->history.lease_due;
    unclean->in_maintenance |= node_is_in_maintenance(node);
    if (node_is_in_cycle(node) || node->pending.state != RECORD_ABSENT || node->history.rollback_hook_due ||
        (unclean->uninstalling && node->history.trial.state == TRIAL_OPEN))
        TEXT_LIST_ADD(unclean->names, node->name);
}

static bool somebody_may_begin(Session *session)
{
    Error ignored;
    CLEAR(lock_clear) Lock lock = {0};
    if (read_lock(session, &lock, &ignored) < 0)
        return true;
    FOR_EACH (slot, lock.slots, lock.count)
        if (slot->phase == PHASE_DRAINING)
            return true;
    return false;
}

static int wait_until_clean(Session *session, bool uninstalling, Error *err)
{
    Usec started = clock_monotonic();
    for (;; sleep_on_loop(POLL_EVERY)) {
        Usec waited = clock_monotonic() - started;
        bool too_early =
            waited < usec_min(RECORD_FOLLOWS_WITHIN, session->given.wait) && somebody_may_begin(session);
        Unclean unclean = {uninstalling};
        int r = list_nodes(session->kube, KUBE_METADATA_LIST, note_unclean, &unclean, err);
        /* A ticket does no harm, and a silence or a Lease expires, so those of an agent which is gone stop no
         * uninstall.
         */
        too_early |= uninstalling && unclean.leftovers &&
                     waited < usec_min(RECORD_FOLLOWS_WITHIN, session->given.wait);
        if (r >= 0 && !unclean.names[0] && !too_early) {
            puts("no node is in a cycle");
            return 0;
        }
        if (waited < session->given.wait)
            continue;
        if (r < 0)
            return r;
        return error_set(err, -ETIMEDOUT,
                         "after %s these nodes still carry rota's changes: %s. The fleet stays paused. Wait "
                         "for them, or if an agent is gone, run \"kubectl rota restore NODE\"%s",
                         duration_text(session->given.wait).text, unclean.names,
                         unclean.in_maintenance ? ". One in maintenance needs \"kubectl rota uncordon NODE\""
                                                : "");
    }
}

typedef struct Reporter {
    char *name;
    unsigned lifecycle;
} Reporter;

typedef struct Reporters {
    Reporter *items;
    size_t count;
} Reporters;

static void note_reporter(const Node *node, void *userdata)
{
    Reporters *reporters = userdata;
    ARRAY_APPEND(reporters->items, reporters->count, (Reporter){xstrdup(node->name), node->lifecycle.ours});
}

/* Nothing of rota's depends on the conditions, so what goes wrong here does not stop the uninstall. */
static void remove_all_conditions(Session *session, Usec deadline)
{
    Error err;
    Reporters reporters = {0};
    int r = list_nodes(session->kube, KUBE_WHOLE, note_reporter, &reporters, &err);
    FOR_EACH (node, reporters.items, reporters.count) {
        if (r >= 0 || r == -ENOENT)
            r = clock_monotonic() < deadline
                    ? remove_conditions(session->kube, node->name, node->lifecycle, &err)
                    : error_set(&err, -ETIMEDOUT,
                                "the time is up, so the condition stays on the nodes from %s on", node->name);
        free(node->name);
    }
    free(reporters.items);
    if (r < 0)
        fprintf(stderr, "rota: %s\n", err.text);
}

static int unmark(const Node *node, NodePatch *patch, [[maybe_unused]] const void *userdata,
                  [[maybe_unused]] Error *err)
{
    bool kept = kept_end(patch, node), checked = node_patch_forget_update(patch, node);
    return node_patch_unmark_health(patch, node) || kept || checked;
}

typedef struct Marked {
    StrList names;
    const char *lock;
} Marked;

static void note_marked(const Node *node, void *userdata)
{
    Marked *marked = userdata;
    bool ours = !node->history.lock || streq(node->history.lock, marked->lock);
    if (streq(node->update.lock, marked->lock) ||
        (ours && (strmap_has(&node->labels, KEY_PROBATION) || node->history.health.tainted ||
                  strmap_has(&node->annotations, KEY_KEPT))))
        strlist_add(&marked->names, node->name);
}

/* The label of probation, the taint of a failure, the annotations for autoscalers and the pending update
 * outlast a cycle, and a failed node may have no agent. */
static void remove_lasting_marks(Session *session)
{
    Error err;
    const Arguments *given = &session->given;
    CLEANUP(free) char *lock = lock_name_new(given->ds_namespace, given->ds_name, given->lock_annotation);
    Marked marked = {.lock = lock};
    int r = list_nodes(session->kube, KUBE_METADATA_LIST, note_marked, &marked, &err);
    FOR_EACH (name, marked.names.items, marked.names.count)
        if (r >= 0 || r == -ENOENT)
            r = edit_node(session->kube, *name, unmark, NULL, &err);
    strlist_clear(&marked.names);
    if (r < 0)
        fprintf(stderr, "rota: %s\n", err.text);
}

static void print_holders(const Lock *lock, Phase phase, const char *state)
{
    char names[400] = "";
    FOR_EACH (slot, lock->slots, lock->count)
        if (slot->phase == phase)
            TEXT_LIST_ADD(names, slot->node);
    if (names[0])
        printf("these nodes %s: %s\n", state, names);
}

static int set_pause(Session *session, const Lock *lock, Error *err)
{
    const Arguments *given = &session->given;
    Usec now = kube_now(session->kube);
    CLEANUP(free)
    char *value =
        steering_encode(given->reason ? given->reason : NO_REASON, session_end_time(session, 0), false);
    if (annotate_daemonset(session, KEY_PAUSED, value, err) < 0)
        return err->code;

    Steering pause = steering_parse(value, 0), earlier = lock_pause(lock, now);
    pause.reason_length = 0;
    puts(steering_text("the fleet is paused", pause).text);
    if (earlier.set && !streq(lock->paused, value))
        puts(steering_text("this replaces a pause", earlier).text);
    print_holders(lock, PHASE_REBOOTING, "have asked for their reboot, and go on");
    print_holders(lock, PHASE_INSTALLING, "have begun their install, and go on");
    print_holders(lock, PHASE_MAINTENANCE, "are in maintenance, and stay so");
    fflush(stdout);
    return 0;
}

int verb_pause(Session *session, Error *err)
{
    const Arguments *given = &session->given;
    Usec deadline = clock_monotonic() + given->wait + CONDITIONS_REMOVED_WITHIN;
    bool uninstalling = streq(given->reason, PAUSED_TO_UNINSTALL) && !given->duration;
    CLEAR(lock_clear) Lock lock = {0};
    int r = read_lock(session, &lock, err);
    /* An uninstall must be able to finish when the DaemonSet has gone already. */
    bool is_hook = uninstalling && given->wait && session->in_pod;
    if (r < 0 ? r != -ENOENT || !is_hook : set_pause(session, &lock, err) < 0)
        return err->code;
    if (r < 0)
        printf("nothing is paused: %s\n", err->text);
    if (given->wait && wait_until_clean(session, uninstalling && r >= 0, err) < 0)
        return err->code;
    if (given->wait && uninstalling) {
        remove_lasting_marks(session);
        remove_all_conditions(session, deadline);
    }
    return 0;
}

int verb_unpause(Session *session, Error *err)
{
    CLEAR(lock_clear) Lock lock = {0};
    if (read_lock(session, &lock, err) < 0 || annotate_daemonset(session, KEY_PAUSED, NULL, err) < 0)
        return err->code;
    puts(lock_pause(&lock, kube_now(session->kube)).set ? "the pause is lifted" : "the fleet was not paused");
    if (lock.failed.halted_at)
        puts("the rollout is still halted; \"rota resume\" lifts that");
    FOR_EACH (slot, lock.slots, lock.count)
        if (slot_is_manual(slot))
            printf("a manual lock still stops it; remove the annotation %s from the DaemonSet\n",
                   session->given.lock_annotation);
    return 0;
}
