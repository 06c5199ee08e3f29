#include <stdio.h>

#include "base/loop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/daemonset.h"
#include "cli/nodes.h"
#include "cli/requests.h"

#define POLL_EVERY (1 * SECONDS)
/* An agent that has just taken a slot writes its cycle record at once, or sees the pause. */
#define RECORD_FOLLOWS_WITHIN (5 * SECONDS)

typedef struct Unclean {
    char names[500];
    bool tickets;
} Unclean;

static void note_unclean(const Node *node, void *userdata)
{
    Unclean *unclean = userdata;
    unclean->tickets |= node->ticket.state != RECORD_ABSENT;
    if (node_is_in_cycle(node) || node->pending.state != RECORD_ABSENT || node->history.rollback_hook_due)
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
            waited < usec_min(RECORD_FOLLOWS_WITHIN, session->wait) && somebody_may_begin(session);
        Unclean unclean = {0};
        int r = list_nodes(session->kube, KUBE_METADATA_LIST, note_unclean, &unclean, NULL, err);
        /* A ticket does no harm, so that of an agent which is gone does not stop an uninstall. */
        too_early |=
            uninstalling && unclean.tickets && waited < usec_min(RECORD_FOLLOWS_WITHIN, session->wait);
        if (r >= 0 && !unclean.names[0] && !too_early) {
            puts("no node is in a cycle");
            return 0;
        }
        if (waited < session->wait)
            continue;
        if (r < 0)
            return r;
        return error_set(err, -ETIMEDOUT,
                         "after %s these nodes still carry rota's changes: %s. The fleet stays paused. Wait "
                         "for them, or if an agent is gone, run \"kubectl rota restore NODE\"",
                         duration_text(session->wait).text, unclean.names);
    }
}

static int pause_fleet(Session *session, Error *err)
{
    CLEAR(buffer_clear) Buffer reason = {0};
    FOR_EACH (word, session->words.items, session->words.count)
        buffer_printf(&reason, "%s%s", reason.length > 0 ? " " : "", *word);

    CLEAR(strmap_clear) StrMap wanted = {0};
    strmap_set(&wanted, KEY_PAUSED, reason.length > 0 ? reason.data : "no reason was given");
    if (!steering_value(&wanted, &wanted, KEY_PAUSED))
        return error_set(err, -EINVAL,
                         "the reason \"%s\" would read as not paused; give another, or run \"rota unpause\"",
                         reason.data);

    CLEAR(lock_clear) Lock lock = {0};
    int r = read_lock(session, &lock, err);
    /* An uninstall must be able to finish when the DaemonSet has gone already. */
    if (r == -ENOENT && session->wait)
        return wait_until_clean(session, false, err);
    if (r < 0 || annotate_daemonset(session, KEY_PAUSED, strmap_get(&wanted, KEY_PAUSED), err) < 0)
        return err->code;
    puts("the fleet is paused");
    fflush(stdout);
    return session->wait ? wait_until_clean(session, streq(reason.data, PAUSED_TO_UNINSTALL), err) : 0;
}

static int unpause_fleet(Session *session, Error *err)
{
    CLEAR(lock_clear) Lock lock = {0};
    if (read_lock(session, &lock, err) < 0 || annotate_daemonset(session, KEY_PAUSED, NULL, err) < 0)
        return err->code;
    puts(lock.paused ? "the pause is lifted" : "the fleet was not paused");
    return 0;
}

int command_pause(int argc, char **argv)
{
    return session_run(argc, argv, TAKES_REASON | TAKES_WAIT, pause_fleet);
}

int command_unpause(int argc, char **argv)
{
    return session_run(argc, argv, 0, unpause_fleet);
}
