#include "cycle/health.h"

#include "cycle/limits.h"
#include "cycle/slots.h"

Health *begin_health(NodePatch *patch, const Facts *facts)
{
    const Slot *slot = own_slot(facts);
    History *history = node_patch_history(patch, &facts->node);
    str_replace(&history->lock, facts->releases.own_lock);
    node_begin_health(&facts->node, facts->progress.cycle, facts->cluster_now, &history->health);
    if (facts->node.record.state == RECORD_ABSENT && slot && slot_expiry(slot) != NEVER)
        history->health.expires = slot_expiry(slot);
    return &history->health;
}

bool came_back_late(const Health *health)
{
    return health->expires && health->expires <= health->since;
}

Usec health_time_left(const Facts *facts, Usec timeout)
{
    const Health *health = &facts->node.history.health;
    Usec ttl_ends = health->expires && !came_back_late(health) ? health->expires : NEVER;
    return time_until(facts, usec_min(timeout == NEVER ? NEVER : health->since + timeout, ttl_ends));
}

static Result count_own_failure(const Facts *facts, const Settings *settings, const char *cause,
                                bool gives_up)
{
    if (!facts->lock_known)
        return wait_for_change();
    Usec cycle = facts->node.history.health.cycle;
    const Failure *counted = failures_find(&facts->lock.failed, &facts->node.uid);
    bool frees = gives_up && lock_find(&facts->lock, facts->node.name, cycle);
    /* A count that cannot be read halts the rollout as it is. */
    if (!frees && (!record_is_usable(facts->lock.failed.state) || facts->lock.failed.count >= FAILURES_MAX ||
                   (counted && counted->cycle == cycle && counted->booted && !counted->recovered)))
        return done();

    Result result = write_lock(facts);
    Failure failure = failure_of(&facts->node, cycle);
    TEXT_COPY(failure.cause, cause);
    count_as_failed(&result, facts, settings, &(Failures){.items = &failure, .count = 1});
    if (frees)
        lock_remove(&result.effect->lock, facts->node.name, cycle);
    return result;
}

Result fail_health(const Facts *facts, const Settings *settings, const char *cause, bool gives_up)
{
    const Node *node = &facts->node;
    Result result = count_own_failure(facts, settings, cause, gives_up);
    if (result.kind == DONE) {
        result = write_node(facts);
        Health *health = &node_patch_history(&result.effect->patch, node)->health;
        health->verdict = HEALTH_FAILED;
        TEXT_COPY(health->cause, cause);
        if (gives_up)
            node_patch_record(&result.effect->patch, node, PHASE_REBOOTING)->expires = facts->cluster_now;
    }
    result.follows_lock = true;
    return result;
}

/* For some seconds after a boot, a pod still shows its old container as Ready. That need not be the one which
 * was `recorded`, since a container may restart before the node is down. */
static bool shows_old_container(const Facts *facts, const SystemPod *pod, const char *recorded)
{
    Usec booted = facts->cluster_now - facts->now.since_start;
    Usec listed_after = time_between(facts->checkpoint_reached, facts->answers[CHECK_OWN_PODS].asked);
    return (pod->container[0] && streq(pod->container, recorded)) ||
           (pod->started && pod->started < booted && listed_after < OLD_STATUS_LASTS);
}

/* Returns whether any of the verdict's pods seems to be no longer meant to run here. */
static bool find_unready_pods(const Facts *facts, Examination *found)
{
    const StrMap *expected = &facts->node.history.health.pods;
    char names[sizeof(found->cause)] = "";
    bool absent = false;
    FOR_EACH (before, expected->pairs, expected->count) {
        const SystemPod *pod = system_pods_find(&facts->own_pods, before->key);
        if (pod ? pod->unwanted : after_prefix(before->key, STATIC_POD_PREFIX) != NULL) {
            absent = true;
            continue;
        }
        if (pod && pod->ready && !pod->terminating && !shows_old_container(facts, pod, before->value))
            continue;
        char missing[sizeof(pod->key)];
        TEXT_FORMAT(missing, "%s (it has no pod)", before->key);
        TEXT_LIST_ADD(names, pod && pod->name[0] ? pod->name : missing);
        strmap_set(&found->pods, before->key, before->value);
    }
    if (names[0])
        TEXT_FORMAT(found->cause, "these pods are not Ready again: %s", names);
    return absent;
}

Result examine(const Facts *facts, const Settings *settings, LocalTime since, Stopwatch *absence,
               Examination *ret)
{
    const Health *health = &facts->node.history.health;
    const Answer *answer = &facts->answers[CHECK_OWN_PODS];
    Usec interval = usec_min(PODS_POLL_FIRST + (facts->cluster_now - health->since) / 10,
                             health->verdict == HEALTH_FAILED ? recheck_interval(settings) : PODS_POLL_MOST);
    bool has_pods = health->pods.count > 0 && check_applies(settings, CHECK_OWN_PODS);
    if (has_pods) {
        if (answer_since(facts, settings, CHECK_OWN_PODS, since) != VERDICT_YES)
            return ask_every(facts, CHECK_OWN_PODS, since, interval);
        /* A pod that is being replaced is absent for a moment too. */
        bool absent = find_unready_pods(facts, ret);
        if (!absent || !absence->running)
            *absence = (Stopwatch){absent, answer->asked};
        if (ret->cause[0] ||
            (absent && time_between(absence->started, answer->asked) < ABSENT_POD_GONE_AFTER))
            return ask_every(facts, CHECK_OWN_PODS, since, interval);
    }
    if (!facts->node.ready) {
        TEXT_COPY(ret->cause, "the Node is not Ready");
        return wait_for_change();
    }
    /* The list may have waited for the Node, or for a write's turn. */
    return has_pods && time_since(facts, answer->answered) > PODS_FRESH_FOR ? ask(CHECK_OWN_PODS, since)
                                                                            : done();
}

void examination_clear(Examination *examination)
{
    strmap_clear(&examination->pods);
}

void add_health_to_status(const Facts *facts, Status *status)
{
    const Node *node = &facts->node;
    const Health *health = &node->history.health;
    bool cordoned = node->record.state == RECORD_OK && node->record.cycle == health->cycle;
    Phase phase = reason_phase(status->reason);
    if (health->verdict != HEALTH_FAILED || status->reason == REASON_NONE)
        return;
    if (cordoned && facts->checkpoint == AT_BOOTED) {
        status->reason = REASON_UNHEALTHY;
        TEXT_FORMAT(status->message,
                    "the node stays cordoned until its verify hook passes or an operator runs \"kubectl rota "
                    "restore %s\": %s",
                    node->name, health->cause);
    } else if (phase == PHASE_WAITING || status->reason == REASON_CHECK_FAILED) {
        TEXT_FORMAT(status->message, "%s; the node failed its last reboot: %s", status->message,
                    health->cause);
    } else if (phase == PHASE_IDLE || phase == PHASE_COOLING) {
        bool cooling = phase == PHASE_COOLING && facts->checkpoint == AT_RESTORED;
        status->reason = REASON_UNHEALTHY;
        TEXT_FORMAT(status->message, "the node failed its last reboot: %s%s%s", health->cause,
                    cooling ? "; now: " : "", cooling ? status->message : "");
    }
}
