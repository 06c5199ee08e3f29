#include "cli/verbs/steer_version.h"

#include "base/text.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "records/version_list.h"

typedef struct ListChange {
    VersionKind kind;
    bool of_holds;
    const char *version;
    const char *value; /* NULL takes it off the list. */
    Usec now;
    Error *problem;
} ListChange;

static char **list_of(Lock *lock, VersionKind kind, bool of_holds)
{
    return of_holds ? &lock->held[kind] : &lock->approved[kind];
}

static int change_list(Lock *lock, const void *userdata)
{
    const ListChange *change = userdata;
    const Versioning *versioning = &VERSIONINGS[change->kind];
    const char *key = change->of_holds ? versioning->held_key : versioning->approved_key;
    char **stored = list_of(lock, change->kind, change->of_holds);
    CLEAR(version_list_clear) VersionList list = version_list_parse(change->kind, *stored, change->now);
    CLEANUP(free) char *text = version_list_without(&list, change->version);
    if (change->value)
        version_list_add(&text, change->version, change->value);

    if (list.fault[0])
        error_fill(change->problem, -EBADMSG,
                   "the annotation %s on the DaemonSet cannot be read: %s; correct or remove it", key,
                   list.fault);
    else if (change->value && strlen(text) > VERSION_LIST_SIZE_MAX)
        error_fill(change->problem, -E2BIG,
                   "the annotation %s would have more than %zu bytes; take old %ss off it", key,
                   VERSION_LIST_SIZE_MAX, versioning->noun);
    if (change->problem->code || streq(text, *stored))
        return 0;
    str_replace(stored, text);
    lock->lists_edited = true;
    return 1;
}

/* The nodes that a change is about. */
typedef struct Affected {
    VersionKind kind;
    const char *version;
    int expecting, running;
    char others[400]; /* The versions that other nodes expect. */
    char too_late[400], reverted[400];
} Affected;

static void note_node(const Node *node, void *userdata)
{
    Affected *affected = userdata;
    const Trial *trial = &node->history.trial;
    bool (*names)(const char *, const char *) = VERSIONINGS[affected->kind].names;
    bool of_kernel = affected->kind == KERNELS;
    const char *expected = (of_kernel ? node_expected_kernel(node) : node_expected_update(node))->text;
    bool expects = names(affected->version, expected);
    affected->expecting += expects;
    affected->running +=
        names(affected->version, (of_kernel ? &node->kernel : &node->history.health.update)->text);
    if (!expects && expected[0] && !strstr(affected->others, expected))
        TEXT_LIST_ADD(affected->others, expected);
    if (expects && (node_is_down_for_reboot(node) || (!of_kernel && node_is_installing(node))))
        TEXT_LIST_ADD(affected->too_late, node->name);
    if (of_kernel ? trial->state == TRIAL_REVERTED && names(affected->version, trial->kernel.text)
                  : health_blames_update(&node->history.health) &&
                        names(affected->version, node->history.health.update.text))
        TEXT_LIST_ADD(affected->reverted, node->name);
}

/* A hold or an approval under a shorter name may be left. */
static void tell_what_stands(Lock *lock, const ListChange *change)
{
    const char *noun = VERSIONINGS[change->kind].noun;
    for (int of_holds = 0; of_holds <= 1; of_holds++) {
        CLEAR(version_list_clear)
        VersionList list =
            version_list_parse(change->kind, *list_of(lock, change->kind, of_holds), change->now);
        const ListedVersion *left = version_list_find(&list, change->version);
        if (!left || (change->of_holds == of_holds ? change->value != NULL : !of_holds || !change->value))
            continue;
        printf("%s %s is still %s; \"rota %s --%s=%s\" ends that\n", noun, left->version.text,
               steering_text(of_holds ? "held" : "approved", left->steering).text,
               of_holds ? "unhold" : "approve --cancel", noun, left->version.text);
    }
}

static int steer_version(Session *session, bool of_holds, bool set, const char *state, Error *err)
{
    CLEAR(lock_clear) Lock before = {0}, after = {0};
    if (read_lock(session, &before, err) < 0)
        return err->code;
    VersionKind kind = session->given.version_kind;
    const char *noun = VERSIONINGS[kind].noun;
    CLEANUP(free)
    char *value = set ? steering_encode(session->given.reason, session_end_time(session, 0), false) : NULL;
    Error problem = {0};
    const ListChange change = {kind,    of_holds, session->given.version.text, value, kube_now(session->kube),
                               &problem};
    int changed = edit_lock(session, change_list, &change, err);
    if (changed < 0 || problem.code)
        return changed < 0 ? changed : error_set(err, problem.code, "%s", problem.text);

    Steering shown = steering_parse(value, 0);
    shown.reason_length = 0;
    printf("%s %s: %s%s\n", noun, change.version, steering_text(state, shown).text,
           set || changed ? "" : ", and it was not before either");

    /* The change is made, so what follows only informs. */
    Error ignored;
    Affected affected = {kind, change.version};
    if (read_lock(session, &after, &ignored) < 0 ||
        list_nodes(session->kube, KUBE_WHOLE, note_node, &affected, &ignored) < 0)
        return 0;
    tell_what_stands(&after, &change);
    if (set)
        printf("nodes that expect it: %d; that run it: %d\n", affected.expecting, affected.running);
    if (set && affected.expecting + affected.running == 0 && affected.others[0])
        printf("nodes expect these %ss instead: %s\n", noun, affected.others);
    if (of_holds && !set && affected.reverted[0])
        printf("these nodes have %s it, and try it again only after \"rota resume NODE\": %s\n",
               kind == KERNELS ? "gone back from" : "failed on", affected.reverted);
    if (of_holds == set && affected.too_late[0])
        return error_set(err, -EBUSY, "the %s goes ahead on %s", kind == KERNELS ? "reboot" : "update",
                         affected.too_late);
    return 0;
}

int hold_version(Session *session, bool set, Error *err)
{
    return steer_version(session, true, set, set ? "held" : "not held", err);
}

int approve_version(Session *session, bool set, Error *err)
{
    return steer_version(session, false, set, set ? "approved" : "not approved", err);
}
