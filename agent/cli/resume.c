/* Going on after a halt, a reboot loop or a back-off: for the named nodes, or for all. */
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/daemonset.h"
#include "cli/nodes.h"

typedef struct Stopped {
    Usec now;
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
    if (has_failures(node) || node_is_overdue(node, stopped->now))
        strlist_add(&stopped->names, node->name);
}

static int forgive(const Node *node, NodePatch *patch, const void *kube, [[maybe_unused]] Error *err)
{
    if (has_failures(node)) {
        History *history = node_patch_history(patch, node);
        history->consecutive_reboots = 0;
        history_forget_failures(history);
    }
    /* Otherwise the next holder would count it again. */
    if (node_is_overdue(node, kube_now(kube)))
        strmap_set(&patch->annotations, KEY_EXCUSED, "true");
    return patch->history_edit != EDIT_KEEP || patch->annotations.count > 0;
}

static int forget_failures(Lock *lock, const void *userdata)
{
    const StrList *names = userdata;
    bool changed = names->count == 0 && lock->failed_state != RECORD_ABSENT;
    if (changed)
        lock->failed_state = RECORD_ABSENT;
    for (size_t i = lock->failed.count; i-- > 0;)
        if (names->count == 0 || strlist_has(names, lock->failed.pairs[i].value)) {
            strmap_remove(&lock->failed, lock->failed.pairs[i].key);
            changed = true;
        }
    return changed;
}

static bool is_failed(const Lock *lock, const char *name)
{
    FOR_EACH (node, lock->failed.pairs, lock->failed.count)
        if (streq(node->value, name))
            return true;
    return false;
}

static int resume(Session *session, Error *err)
{
    CLEAR(lock_clear) Lock lock = {0};
    if (read_lock(session, &lock, err) < 0)
        return err->code;

    Stopped stopped = {.now = kube_now(session->kube)};
    int r = session->words.count > 0
                ? 0
                : list_nodes(session->kube, KUBE_METADATA_LIST, note_stopped, &stopped, NULL, err);
    CLEAR(strlist_clear) StrList found = stopped.names;
    if (r < 0)
        return r;

    bool any = false;
    const StrList *names = session->words.count > 0 ? &session->words : &found;
    FOR_EACH (name, names->items, names->count) {
        r = edit_node(session->kube, *name, forgive, session->kube, err);
        if (r < 0 && !(r == -ENOENT && is_failed(&lock, *name)))
            return r;
        if (r > 0)
            printf("%s: its failures are forgotten\n", *name);
        any |= r > 0;
    }

    r = edit_lock(session, forget_failures, &session->words, err);
    if (r < 0)
        return r;
    if (r > 0 || !any)
        puts(r > 0 ? "nodes that never came back are no longer counted" : "there is nothing to resume");
    if (lock.paused)
        puts("the fleet is still paused; \"rota unpause\" lifts that");
    return 0;
}

int command_resume(int argc, char **argv)
{
    return session_run(argc, argv, TAKES_NODES, resume);
}
