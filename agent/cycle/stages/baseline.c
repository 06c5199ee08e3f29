#include "cycle/stages/baseline.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/limits.h"
#include "cycle/core/node_faults.h"
#include "cycle/core/version_gates.h"

/* A fault that lasts gives the slot back. */
static Result await_list(const Facts *facts, const Settings *settings, Check check, LocalTime since)
{
    const char *problem = facts->answers[check].detail;
    Answer answer = answer_since(facts, settings, check, since);
    if (answer == ANSWER_YES)
        return done();
    if (answer == ANSWER_NO || (answer == ANSWER_ERROR && time_since(facts, since) >= REFUSAL_PASSES_WITHIN))
        return fail_because("%s", problem);
    Result poll = ask_every(facts, check, since, RETRY_FIRST + time_since(facts, since) / 10);
    return answer == ANSWER_NONE ? poll : with_status(poll, REASON_BLOCKED, "%s", problem);
}

STAGE(look_for_baseline)
{
    Result objects = await_list(facts, settings, CHECK_OBJECTS, state->entered);
    if (objects.kind == FAIL)
        return objects;
    Result pods = await_list(facts, settings, CHECK_OWN_PODS, state->entered);
    return objects.kind == DONE || pods.message ? with_wait(pods, objects) : with_wait(objects, pods);
}

Result await_fresh_pods(const Facts *facts, const Settings *settings, LocalTime now)
{
    return await_list(facts, settings, CHECK_OWN_PODS, time_plus(now, -PREFLIGHT_FRESH_FOR));
}

/* What the last reboot broke is still owed, or a second reboot would pass for a cure. Empty if nothing is. */
static const Baseline *still_owed(const Facts *facts)
{
    static const Baseline NOTHING;
    const Health *health = &facts->node.history.health;
    return health->verdict == HEALTH_FAILED || node_is_on_probation(&facts->node) ? &health->baseline
                                                                                  : &NOTHING;
}

void renew_system_pods(Baseline *baseline, const Facts *facts, const Settings *settings)
{
    const Sighting *seen = &facts->seen[CHECK_OWN_PODS];
    const Baseline *owed = still_owed(facts);
    if (!check_applies(settings, CHECK_OWN_PODS))
        return;
    digests_clear(&baseline->daemonsets);
    strlist_clear(&baseline->static_pods);
    digests_clear(&baseline->revisions);
    digests_clear(&baseline->containers);
    if (facts->node.history.health.verdict == HEALTH_FAILED) {
        baseline->daemonsets = digests_copy(&owed->daemonsets);
        baseline->static_pods = strlist_copy(&owed->static_pods);
        baseline->revisions = digests_copy(&owed->revisions);
    }
    FOR_EACH (pod, seen->pods, seen->pod_count) {
        if (pod->role == POD_OF_WORKLOAD || pod->terminating)
            continue;
        bool was_ready = baseline_has_system_pod(owed, pod->key) &&
                         (facts->node.history.health.verdict == HEALTH_FAILED || pod->role == POD_STATIC ||
                          digests_have(&owed->revisions, pod->revision));
        if (!pod->ready && !was_ready) {
            digests_add(&baseline->unhealthy, pod->owner, BASELINE_DIGESTS_MAX);
            continue;
        }
        baseline_add_system_pod(baseline, pod->key, pod->container);
        if (pod->role == POD_OF_DAEMONSET)
            digests_add(&baseline->revisions, pod->revision, BASELINE_DIGESTS_MAX);
    }
}

static void note_namespaces(Baseline *baseline, const Sighting *seen)
{
    size_t size = 0;
    FOR_EACH (pod, seen->pods, seen->pod_count) {
        CLEANUP(free) char *namespace = xstrndup(pod->name, strcspn(pod->name, "/"));
        if (!digests_have(&baseline->displaced, pod->owner) || strlist_has(&baseline->namespaces, namespace))
            continue;
        strlist_add(&baseline->namespaces, namespace);
        size += strlen(namespace) + strlen("\"\",");
    }
    if (size > NAMESPACES_SIZE_MAX)
        strlist_clear(&baseline->namespaces);
}

void renew_pods(Baseline *baseline, const Facts *facts, const Settings *settings)
{
    const Sighting *seen = &facts->seen[CHECK_OWN_PODS];
    renew_system_pods(baseline, facts, settings);
    digests_clear(&baseline->evicted);
    digests_clear(&baseline->displaced);
    strlist_clear(&baseline->namespaces);
    FOR_EACH (pod, seen->pods, seen->pod_count) {
        if (pod->role != POD_OF_WORKLOAD || !pod->ready || pod->terminating)
            continue;
        digests_add(&baseline->evicted, pod->revision, BASELINE_DIGESTS_MAX);
        /* One of each workload comes first. */
        if (!settings->skip_drain)
            digests_add(&baseline->displaced, pod->owner, BASELINE_DIGESTS_MAX);
    }
    CLEAR(digests_clear) Digests counted = {0};
    FOR_EACH (pod, seen->pods, seen->pod_count) {
        if (!pod->ready || pod->terminating || !digests_have(&baseline->displaced, pod->owner))
            continue;
        if (digests_have(&counted, pod->owner))
            digests_add_again(&baseline->displaced, pod->owner, BASELINE_DIGESTS_MAX);
        digests_add(&counted, pod->owner, SIZE_MAX);
    }
    if (facts->node.history.health.verdict == HEALTH_FAILED)
        digests_merge(&baseline->evicted, &still_owed(facts)->evicted, BASELINE_DIGESTS_MAX);
    note_namespaces(baseline, seen);
    baseline->taken = facts->cluster_now;
}

static void note_node(Baseline *baseline, const Facts *facts)
{
    const Node *node = &facts->node;
    const Baseline *owed = still_owed(facts);
    FOR_EACH (taint, node->taints.pairs, node->taints.count)
        if (taint_is_a_fault(taint->key) && (!owed->taken || strlist_has(&owed->taints, taint->key)))
            baseline_add_name(&baseline->taints, taint->key);
    baseline->resources = strlist_copy(&owed->resources);
    FOR_EACH (resource, node->resources.items, node->resources.count)
        baseline_add_name(&baseline->resources, *resource);
}

Baseline baseline_now(const Facts *facts, const Settings *settings)
{
    const Sighting *seen = &facts->seen[CHECK_OBJECTS];
    Baseline baseline = {0};
    if (settings->daemonset_ready_timeout == 0)
        return baseline;
    note_node(&baseline, facts);
    renew_pods(&baseline, facts, settings);
    /* One that is at rest matters only if it is put to use meanwhile, so it gets the room that is left. */
    for (int resting = 0; resting <= 1; resting++)
        FOR_EACH (object, seen->objects, seen->object_count)
            if (object->resting == resting)
                digests_add(&baseline.unhealthy, object->digest, BASELINE_DIGESTS_MAX);
    return baseline;
}

void note_need(CycleRecord *record, const Facts *facts)
{
    const Condition *condition = &facts->node.condition;
    const Health *last = &facts->node.history.health;
    bool of_rollout = STORED_PURPOSES[record->purpose].of_rollout;
    bool dated = of_rollout && condition->required == ANSWER_YES && condition->required_since;
    record->needed_since = dated ? usec_min(condition->required_since, record->cycle) : record->cycle;
    if (record->purpose == PURPOSE_UPDATE)
        record->needed_since = usec_min(facts->update.since, record->cycle);
    record->update = expected_update(facts);
    describe_need(facts, record->why, sizeof(record->why));
    record->kernel = facts->node.kernel;
    record->expected_kernel = of_rollout ? expected_kernel(facts) : (Id){0};
    /* The list of packages is gone with the boot that did not bring the kernel. But maintenance is
     * also how an operator takes a node back from a kernel that is held. */
    bool owes_kernel = record->purpose == PURPOSE_REBOOT || (record->purpose == PURPOSE_MAINTENANCE &&
                                                             !kernel_is_held(facts, &last->expected_kernel));
    if (!record->expected_kernel.text[0] && last->verdict == HEALTH_FAILED && owes_kernel)
        record->expected_kernel = last->expected_kernel;
}
