#include "cli/verbs/kernels/steer.h"

#include "base/kernel_version.h"
#include "base/text.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "records/kernel_list.h"

typedef struct ListChange {
    bool of_holds;
    const char *version;
    const char *value; /* NULL takes the kernel off the list. */
    Usec now;
    Error *problem;
} ListChange;

static char **list_of(Lock *lock, bool of_holds)
{
    return of_holds ? &lock->held_kernels : &lock->approved_kernels;
}

static int change_list(Lock *lock, const void *userdata)
{
    const ListChange *change = userdata;
    const char *key = change->of_holds ? KEY_HELD_KERNELS : KEY_APPROVED_KERNELS;
    char **stored = list_of(lock, change->of_holds);
    CLEAR(kernel_list_clear) KernelList list = kernel_list_parse(*stored, change->now);
    CLEANUP(free) char *text = kernel_list_without(&list, change->version);
    if (change->value)
        kernel_list_add(&text, change->version, change->value);

    if (list.fault[0])
        error_fill(change->problem, -EBADMSG,
                   "the annotation %s on the DaemonSet cannot be read: %s; correct or remove it", key,
                   list.fault);
    else if (change->value && strlen(text) > KERNEL_LIST_SIZE_MAX)
        error_fill(change->problem, -E2BIG,
                   "the annotation %s would have more than %zu bytes; take old kernels off it", key,
                   KERNEL_LIST_SIZE_MAX);
    if (change->problem->code || streq(text, *stored))
        return 0;
    str_replace(stored, text);
    lock->kernels_edited = true;
    return 1;
}

/* The nodes that a change is about. */
typedef struct Affected {
    const char *version;
    int expecting, running;
    char others[400]; /* The kernels that other nodes expect. */
    char too_late[400], reverted[400];
} Affected;

static void note_node(const Node *node, void *userdata)
{
    Affected *affected = userdata;
    const Trial *trial = &node->history.trial;
    const char *expected =
        (node->record.state == RECORD_OK ? &node->record.expected_kernel : &node->ticket.kernel)->text;
    bool expects = kernel_version_names(affected->version, expected);
    affected->expecting += expects;
    affected->running += kernel_version_names(affected->version, node->kernel.text);
    if (!expects && expected[0] && !strstr(affected->others, expected))
        TEXT_LIST_ADD(affected->others, expected);
    if (expects && node_is_down_for_reboot(node))
        TEXT_LIST_ADD(affected->too_late, node->name);
    if (trial->state == TRIAL_REVERTED && kernel_version_names(affected->version, trial->kernel.text))
        TEXT_LIST_ADD(affected->reverted, node->name);
}

/* A hold or an approval under a shorter name may be left. */
static void tell_what_stands(const Session *session, Lock *lock, const ListChange *change)
{
    for (int of_holds = 0; of_holds <= 1; of_holds++) {
        CLEAR(kernel_list_clear) KernelList list = kernel_list_parse(*list_of(lock, of_holds), change->now);
        const ListedKernel *left = kernel_list_find(&list, session->given.kernel.text);
        if (!left || (change->of_holds == of_holds ? change->value != NULL : !of_holds || !change->value))
            continue;
        printf("kernel %s is still %s; \"rota %s --kernel=%s\" ends that\n", left->version.text,
               steering_text(of_holds ? "held" : "approved", left->steering).text,
               of_holds ? "unhold" : "approve --cancel", left->version.text);
    }
}

static int steer_kernel(Session *session, bool of_holds, bool set, const char *state, Error *err)
{
    CLEAR(lock_clear) Lock before = {0}, after = {0};
    if (read_lock(session, &before, err) < 0)
        return err->code;
    CLEANUP(free)
    char *value = set ? steering_encode(session->given.reason, session_end_time(session, 0), false) : NULL;
    Error problem = {0};
    const ListChange change = {of_holds, session->given.kernel.text, value, kube_now(session->kube),
                               &problem};
    int changed = edit_lock(session, change_list, &change, err);
    if (changed < 0 || problem.code)
        return changed < 0 ? changed : error_set(err, problem.code, "%s", problem.text);

    Steering shown = steering_parse(value, 0);
    shown.reason_length = 0;
    printf("kernel %s: %s%s\n", change.version, steering_text(state, shown).text,
           set || changed ? "" : ", and it was not before either");

    /* The change is made, so what follows only informs. */
    Error ignored;
    Affected affected = {change.version};
    if (read_lock(session, &after, &ignored) < 0 ||
        list_nodes(session->kube, KUBE_WHOLE, note_node, &affected, &ignored) < 0)
        return 0;
    tell_what_stands(session, &after, &change);
    if (set)
        printf("nodes that expect it: %d; that run it: %d\n", affected.expecting, affected.running);
    if (set && affected.expecting + affected.running == 0 && affected.others[0])
        printf("nodes expect these kernels instead: %s\n", affected.others);
    if (of_holds && !set && affected.reverted[0])
        printf("these nodes have gone back from it, and try it again only after \"rota resume NODE\": %s\n",
               affected.reverted);
    if (of_holds == set && affected.too_late[0])
        return error_set(err, -EBUSY, "the reboot goes ahead on %s", affected.too_late);
    return 0;
}

int hold_kernel(Session *session, bool set, Error *err)
{
    return steer_kernel(session, true, set, set ? "held" : "not held", err);
}

int approve_kernel(Session *session, bool set, Error *err)
{
    return steer_kernel(session, false, set, set ? "approved" : "not approved", err);
}
