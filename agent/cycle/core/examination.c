#include "cycle/core/examination.h"

#include "base/text.h"
#include "cycle/core/limits.h"

/* Well before the drain gives up on a last replica. */
Usec suspect_after(const Settings *settings)
{
    Usec replicas = settings->replica_ready_timeout > 0 ? settings->replica_ready_timeout : NEVER;
    return usec_min(settings->daemonset_ready_timeout, replicas) / 2;
}

Usec start_allowance(const SeenPod *pod, Usec timeout)
{
    return pod->failing || pod->was_ready ? 0
                                          : usec_max(usec_min(pod->start_allowance, PROBATION) - timeout, 0);
}

bool revision_was_evicted(const Facts *facts, const Node *node, const SeenPod *pod)
{
    return digests_have(&node->history.health.baseline.evicted, pod->revision) ||
           digests_have(&facts->node.record.baseline.evicted, pod->revision) ||
           digests_have(&facts->evicted, pod->revision);
}

typedef struct Examiner {
    const Facts *facts;
    const Settings *settings;
    const Node *node;
    const Health *health;
    const Sighting *seen;
    bool own;
    Usec timeout;
    Examination *found;
} Examiner;

/* For some seconds after a boot, a pod still shows its old container as Ready. That need not be the one in
 * the baseline, since a container may restart before the node is down. */
static bool shows_old_container(const Examiner *examiner, const SeenPod *pod)
{
    const Facts *facts = examiner->facts;
    Usec booted = facts->cluster_now - facts->now.since_start;
    Usec listed_after = time_between(facts->checkpoint_reached, facts->answers[CHECK_OWN_PODS].asked);
    /* A container cannot be older than its pod, so such a time only shows a wrong clock. */
    bool dated = pod->started && pod->started + START_TIME_RESOLUTION >= pod->created;
    return examiner->own && health_is_in_doubt(examiner->health) &&
           (digests_have(&examiner->health->baseline.containers, pod->container) ||
            (dated && pod->started < booted && listed_after < OLD_STATUS_LASTS));
}

static bool is_ready(const Examiner *examiner, const SeenPod *pod)
{
    return pod->ready && !pod->terminating && !shows_old_container(examiner, pod);
}

static void note_change(Examination *found, Usec left)
{
    if (left > 0)
        found->changes_in = usec_min(found->changes_in, left);
}

/* How long a pod that has crashed since the pass has yet to stay Ready. Before the pass, crashes are counted
 * instead. */
static Usec time_until_steady(const Examiner *examiner, const SeenPod *pod)
{
    const Facts *facts = examiner->facts;
    const Health *health = examiner->health;
    Usec timeout = examiner->settings->daemonset_ready_timeout;
    Usec passed = health->probation_ends ? health->probation_ends - PROBATION : 0;
    Usec age = facts->watched - pod->crashed;
    if (health->verdict == HEALTH_PENDING)
        return 0;
    if (pod->crashed)
        return age < facts->cluster_now - passed ? steady_after(pod->crashes, timeout) - age : 0;

    /* Whoever has only begun to look has seen no crash, but the kubelet tells of the last. Its clock may be
     * wrong, so that holds others up for a moment and fails nobody. */
    age = facts->cluster_now - pod->started;
    bool since_pass = passed && pod->started > passed && pod->created < passed;
    bool restarted = pod->restarts > 0 && (since_pass || health->verdict == HEALTH_FAILED);
    return restarted && age > -CLOCK_TOLERANCE ? steady_after(1, timeout) - age : 0;
}

static void add_name(char names[CAUSE_SIZE], const Examiner *examiner, const SeenPod *pod)
{
    text_format(names, CAUSE_SIZE, "%s%s%s%s", names, names[0] ? ", " : "", pod->name,
                is_ready(examiner, pod) ? " (it has just restarted)" : "");
}

/* For a pod that counts against the node. Returns whether it is not Ready, or has only just crashed. */
static bool note_pod(const Examiner *examiner, const SeenPod *pod)
{
    Examination *found = examiner->found;
    Usec now = examiner->facts->watched;
    if (pod->crashed > found->last_crash) {
        found->last_crash = pod->crashed;
        TEXT_COPY(found->crashed, pod->name);
    }
    Usec steady_in = time_until_steady(examiner, pod);
    note_change(found, steady_in);
    if (is_ready(examiner, pod) && steady_in <= 0)
        return false;

    Usec allowance = start_allowance(pod, examiner->settings->daemonset_ready_timeout);
    Usec lasted = pod->unsteady_since ? now - pod->unsteady_since - allowance : 0;
    if (pod->role != POD_OF_WORKLOAD)
        found->allowance = usec_max(found->allowance, allowance);
    Usec grace = pod->role != POD_OF_WORKLOAD || pod->failing || pod->crashed || pod->ready
                     ? 0
                     : suspect_after(examiner->settings);
    bool crash_loops = pod->crashed > pod->unsteady_since;
    found->pods_look_bad |= grace == 0 || lasted >= grace;
    found->overdue |= lasted >= examiner->timeout && (!pod->ready || crash_loops);
    note_change(found, grace - lasted);
    note_change(found, examiner->timeout - lasted);
    return true;
}

/* In a DaemonSet's rollout, the old pod and the new one may both be there. */
static bool has_ready_twin(const Examiner *examiner, const SeenPod *pod)
{
    FOR_EACH (other, examiner->seen->pods, examiner->seen->pod_count)
        if (other != pod && other->owner == pod->owner && streq(other->node, pod->node) &&
            is_ready(examiner, other))
            return true;
    return false;
}

static void examine_system_pod(const Examiner *examiner, const SeenPod *pod)
{
    const Baseline *baseline = &examiner->health->baseline;
    if (!baseline_has_system_pod(baseline, pod->key) || (!pod->ready && has_ready_twin(examiner, pod)))
        return;
    /* Packages bring static pods, so a new revision of one is part of the update. */
    bool same = pod->role == POD_STATIC || baseline->revisions.incomplete ||
                digests_have(&baseline->revisions, pod->revision);
    bool lost_its_place = !pod->node[0] && health_is_in_doubt(examiner->health);
    if (!same && !lost_its_place) {
        if (!is_ready(examiner, pod))
            TEXT_LIST_ADD(examiner->found->new_revisions, pod->name);
    } else if (note_pod(examiner, pod)) {
        add_name(examiner->found->system_pods, examiner, pod);
    }
}

static void examine_application(const Examiner *examiner, const SeenPod *pod)
{
    Examination *found = examiner->found;
    if (revision_was_evicted(examiner->facts, examiner->node, pod) && note_pod(examiner, pod)) {
        add_name(found->applications, examiner, pod);
        found->oldest_start = usec_min(found->oldest_start, pod->created);
        digests_add(&found->stuck, pod->owner, BASELINE_NAMES_MAX);
        digests_add(&found->stuck_revisions, pod->revision, BASELINE_NAMES_MAX);
    } else if (is_ready(examiner, pod) && pod->created + START_TIME_RESOLUTION >= examiner->health->cycle) {
        digests_add(&found->running, pod->owner, SEEN_PODS_MAX);
    }
}

static void note_missing(Examination *found, const char *name)
{
    char item[CAUSE_SIZE];
    TEXT_FORMAT(item, "%s (it has no pod)", name);
    TEXT_LIST_ADD(found->system_pods, item);
    found->missing = found->pods_look_bad = true;
}

/* Only the node's own agent looks the DaemonSets up. */
static void find_missing_pods(const Examiner *examiner)
{
    const Baseline *baseline = &examiner->health->baseline;
    FOR_EACH (owner, baseline->daemonsets.items, baseline->daemonsets.count) {
        if (sighting_has_pod_of(examiner->seen, *owner))
            continue;
        const SeenObject *daemonset = sighting_find_object(examiner->seen, *owner);
        if (daemonset)
            note_missing(examiner->found, daemonset->text);
        examiner->found->absent |= !daemonset;
    }
    /* One that was back after the boot and then goes has been removed on purpose. */
    if (!health_is_in_doubt(examiner->health))
        return;
    FOR_EACH (name, baseline->static_pods.items, baseline->static_pods.count) {
        CLEANUP(free) char *key = xasprintf(STATIC_POD_PREFIX "%s", *name);
        if (!sighting_has_pod_of(examiner->seen, DIGEST_OF(key)))
            note_missing(examiner->found, *name);
    }
}

void examine_pods(const Facts *facts, const Settings *settings, const Node *node, Check check, Usec timeout,
                  Examination *found)
{
    const Examiner examiner = {
        facts,   settings, node, &node->history.health, &facts->seen[check], check == CHECK_OWN_PODS,
        timeout, found};
    /* Others leave the system pods of a node that has only just booted to its own agent. */
    bool system = examiner.own || !health_is_in_doubt(examiner.health);
    found->changes_in = found->oldest_start = NEVER;
    FOR_EACH (pod, examiner.seen->pods, examiner.seen->pod_count) {
        if (pod->terminating || !(examiner.own || streq(pod->node, node->name)))
            continue;
        if (pod->role == POD_OF_WORKLOAD)
            examine_application(&examiner, pod);
        else if (system)
            examine_system_pod(&examiner, pod);
    }
    if (examiner.own)
        find_missing_pods(&examiner);
}

void examination_clear(Examination *found)
{
    digests_clear(&found->stuck);
    digests_clear(&found->stuck_revisions);
    digests_clear(&found->running);
}

void examination_describe(const Examination *found, bool applications, char cause[CAUSE_SIZE])
{
    const struct {
        const char *heading, *text;
    } parts[] = {{"", found->node},
                 {"these pods are not Ready again: ", found->system_pods},
                 {"these pods are not Ready, though those that they replace were: ",
                  applications ? found->applications : ""}};
    cause[0] = '\0';
    FOR_EACH (part, parts, ARRAY_SIZE(parts))
        if (part->text[0])
            text_format(cause, CAUSE_SIZE, "%s%s%s%s", cause, cause[0] ? "; " : "", part->heading,
                        part->text);
}
