/* Doing for a node what its agent would have done, had it not gone. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cluster/agents.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/cluster/probes.h"
#include "cli/cluster/release.h"
#include "cli/verbs/commands.h"
#include "cycle/table.h"
#include "probes/lease.h"
#include "records/account.h"
#include "records/grants.h"
#include "records/kept.h"

#define LEASE_RETURNED_WITHIN (1 * MINUTES)

/* An agent that runs on the node, now or later, goes on from here with the hook and the verdict. */
static void note_middle(const Node *node, History *history, Usec now)
{
    history->hook_due = true;
    history->rollback_hook_due = false;
    account_begin_verdict(history, node, node->record.cycle, now, now);
    if (node_has_failed_in_cycle(node))
        account_conclude(history, HEALTH_ACCEPTED, 0, now);
}

typedef struct Restoring {
    Kube *kube;
    bool uninstalled;
} Restoring;

static int undo(const Node *node, NodePatch *patch, const void *userdata, Error *err)
{
    const Restoring *restoring = userdata;
    const CycleRecord *record = &node->record;
    if (!record_is_usable(record->state))
        return error_set(
            err, -EBADMSG,
            "the annotation %s on Node %s %s; put the node right by hand, and remove it and the label %s",
            KEY_CYCLE_RECORD, node->name, record_problem(record->state), KEY_CYCLE);
    bool owes = history_is_unfinished(&node->history) && node->history.lock;
    /* Keep the marks of health while rota is installed: other agents judge this node by them. */
    bool marked = restoring->uninstalled && node_patch_unmark_health(patch, node);
    marked |= kept_end(patch, node);
    marked |= restoring->uninstalled && node_patch_forget_update(patch, node);
    if (!marked && !node_is_in_cycle(node) && node->pending.state == RECORD_ABSENT &&
        node->ticket.state == RECORD_ABSENT && node->history.labels_due.count == 0 && !owes)
        return 0;

    undo_cycle(node, patch);
    node_patch_undo_pending(patch, node);
    patch->ticket_edit = node->ticket.state == RECORD_ABSENT ? EDIT_KEEP : EDIT_REMOVE;
    node_patch_unset(patch, node, KEY_EXCUSED);
    if (node->history.labels_due.count > 0) {
        strmap_merge(&patch->labels, &node->history.labels_due);
        strmap_clear(&node_patch_history(patch, node)->labels_due);
    }
    /* With no lock named, an agent of any release may run the hooks and end the silences that are due. */
    if (owes || record->state == RECORD_OK)
        str_replace(&node_patch_history(patch, node)->lock, NULL);
    if (record->state != RECORD_OK)
        return 1;

    /* Otherwise its agent would drain it again. */
    if (record->purpose == PURPOSE_MAINTENANCE)
        node_patch_unset(patch, node, KEY_MAINTENANCE);
    History *history = node_patch_history(patch, node);
    account_end_cycle(history, record->cycle, 0);
    account_note_rollback(history, node, "an operator restored the node", kube_now(restoring->kube));
    bool booted = !id_equal(&record->boot_id, &node->boot_id);
    if (booted || record->installed || (record->install_began && node_has_failed_in_cycle(node)))
        note_middle(node, history, kube_now(restoring->kube));
    if (node_is_installing(node) && !record->installed)
        fprintf(stderr, "rota: %s has begun to install its update, and that goes on\n", node->name);
    if (booted) {
        history->last_reboot = kube_now(restoring->kube);
        grants_use_up(patch, node, record->since);
    } else if (record->install_began) {
        if (history->health.cycle == record->cycle) {
            history->health.untested = true;
            history->health.expected_kernel = (Id){0};
        }
        grants_use_up_approval(patch, node);
    }
    if (!booted && record->phase == PHASE_REBOOTING) {
        fprintf(stderr, "rota: %s has been asked to reboot and may still do so, or be down\n", node->name);
    }
    return 1;
}

/* Leaves a slot of kured's alone, since kured keeps no other record of its cordon. */
static int free_slot(Lock *lock, const void *name)
{
    FOR_EACH (slot, lock->slots, lock->count)
        if (streq(slot->node, name) && slot->rota == RECORD_OK) {
            lock_remove(lock, slot->node, slot->created);
            return 1;
        }
    return 0;
}

static bool is_unfinished(const Node *node)
{
    return node_is_in_cycle(node) || history_is_unfinished(&node->history) ||
           node->history.labels_due.count > 0;
}

static void return_lease(const Session *session, const Node *node)
{
    const Site site = {&(Settings){.node_id = node->name}, session->http, session->kube};
    ProbeResult result = probe_now(&site, probe_return_lease, LEASE_RETURNED_WITHIN);
    if (result.answer != ANSWER_YES)
        fprintf(stderr, "rota: medik8s's Lease on %s stays until it expires: %s\n", node->name,
                result.detail);
}

static int restore(Session *session, const char *name, bool uninstalled, Error *err)
{
    char cause[400];
    CLEAR(node_clear) Node node = {0};
    CLEAR(agents_clear) Agents agents = {0};
    if (read_node(session->kube, name, &node, err) < 0)
        return err->code;
    /* Leave the ticket, the taint and the condition to an agent that is running. */
    if (!is_unfinished(&node) && !uninstalled &&
        agents_search(&agents, session, &(StrList){&node.name, 1}, err) >= 0 &&
        !agent_is_gone(&agents, name, node.ready, cause, sizeof(cause))) {
        printf("%s: there is nothing to restore: it is in no cycle, and its agent runs\n", name);
        return 0;
    }

    int r = edit_node(session->kube, name, undo, &(Restoring){session->kube, uninstalled}, err);
    if (r < 0)
        return r;
    printf("%s: %s\n", name,
           r > 0 ? "restored" : "there is nothing to restore: it carries no changes of rota's");
    /* With no agent to update it, the condition would go on saying "Draining". */
    if ((is_unfinished(&node) || uninstalled) &&
        remove_conditions(session->kube, name, node.lifecycle.ours, err) < 0)
        fprintf(stderr, "rota: %s\n", err->text);
    if (node.history.lease_due)
        return_lease(session, &node);

    r = uninstalled ? 0 : edit_lock(session, free_slot, name, err);
    if (r < 0)
        return error_wrap(err, "the node may still hold a slot");
    if (r > 0)
        printf("%s: its slot is free\n", name);
    return 0;
}

int verb_restore(Session *session, Error *err)
{
    CLEAR(lock_clear) Lock lock = {0};
    int r = read_lock(session, &lock, err);
    if (r < 0 && r != -ENOENT)
        return r;
    bool uninstalled = r < 0;
    const Error not_found = uninstalled ? *err : (Error){0};
    const StrList *names = &session->given.nodes;
    if (name_given_nodes(session, err) < 0)
        return err->code;
    FOR_EACH (name, names->items, names->count)
        if (check_release_of_node(session, *name, uninstalled ? &not_found : NULL, err) < 0)
            return err->code;
    FOR_EACH (name, names->items, names->count)
        if (restore(session, *name, uninstalled, err) < 0)
            return err->code;
    return 0;
}
