#include "cycle/core/health.h"

#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/core/trial.h"
#include "records/account.h"
#include "records/kept.h"

static void note_terms(Health *health, const Facts *facts, const Settings *settings)
{
    health->boot_id = facts->boot_id;
    health->timeout = (int)usec_min((settings->daemonset_ready_timeout + SECONDS - 1) / SECONDS, INT32_MAX);
}

Health *begin_health(NodePatch *patch, const Facts *facts, const Settings *settings)
{
    const Slot *slot = own_slot(facts);
    History *history = node_patch_history(patch, &facts->node);
    str_replace(&history->lock, facts->releases.own_lock);
    Health *health = &history->health;
    Usec cycle = facts->progress.cycle, counted_until = health->cycle == cycle ? health->since : cycle;
    Usec booted = facts->cluster_now - time_since(facts, facts->checkpoint_reached);
    account_begin_verdict(history, &facts->node, cycle, booted, facts->cluster_now);
    note_terms(health, facts, settings);
    /* The outages so far are stored with it, so that a restart does not bring the TTL nearer. */
    if (facts->node.record.state == RECORD_ABSENT && slot && slot_expiry(slot) != NEVER)
        health->expires = facts->cluster_now + ttl_left(facts, slot);
    else if (health->expires)
        health->expires += outage_time_since(facts, counted_until);
    return health;
}

void conclude_health(NodePatch *patch, const Facts *facts, const Settings *settings, HealthVerdict verdict)
{
    History *history = node_patch_history(patch, &facts->node);
    Health *health = &history->health;
    bool watched = settings->daemonset_ready_timeout > 0 && !lock_is_uninstalling(&facts->lock);
    note_terms(health, facts, settings);
    account_conclude(history, verdict, watched ? facts->cluster_now + PROBATION : 0, facts->cluster_now);
    if (watched)
        strmap_set(&patch->labels, KEY_PROBATION, "true");
    kept_end(patch, &facts->node);
    if (verdict != HEALTH_PASSED || !history_judges_rollout(history) || health->untested)
        return;
    health->passed = facts->cluster_now;
    /* An update that came after this boot is another, but other agents may notice this one a period late. */
    health->vouches_until = usec_min(health->passed, history->last_reboot + settings->period);
}

bool has_booted_again(const Facts *facts)
{
    const Id *judged = &facts->node.history.health.boot_id;
    return judged->text[0] && !id_equal(judged, &facts->boot_id);
}

bool came_back_late(const Health *health)
{
    return health->expires && health->expires <= health->since;
}

Usec health_time_left(const Facts *facts, Usec timeout)
{
    const Health *health = &facts->node.history.health;
    Usec ttl_ends = health->expires && !came_back_late(health) ? health->expires : NEVER;
    Usec left = timeout_left(facts, health->since, timeout == NEVER ? NEVER : health->since + timeout);
    /* An agent that has restarted does not know how long the outage had lasted before. */
    left = usec_max(left, -time_since(facts, facts->outages.settled));
    return usec_min(left, timeout_left(facts, health->since, ttl_ends));
}

static Result count_own_failure(const Facts *facts, const Settings *settings, const Fault *fault)
{
    if (!facts->lock_known)
        return wait_for_change();
    Usec cycle = facts->node.history.health.cycle;
    const Failure *counted = failures_find(&facts->lock.failed, &facts->node.uid);
    bool frees = fault->gives_up && lock_find(&facts->lock, facts->node.name, cycle);
    /* A count that cannot be read halts the rollout as it is. */
    if (!frees && (!record_is_usable(facts->lock.failed.state) || facts->lock.failed.count >= FAILURES_MAX ||
                   (counted && counted->cycle == cycle && counted->booted && !counted->recovered)))
        return done();

    Result result = write_lock(facts);
    Failure failure = failure_of(&facts->node, cycle);
    TEXT_COPY(failure.cause, fault->cause);
    if (node_is_on_probation(&facts->node) || (fault->found && fault->found->applications[0]))
        failure.in_service = facts->cluster_now;
    count_as_failed(&result, facts, settings, &(Failures){.items = &failure, .count = 1});
    if (frees)
        lock_remove(&result.effect->lock, facts->node.name, cycle);
    return result;
}

static Result store_own_failure(const Facts *facts, const Fault *fault)
{
    const Node *node = &facts->node;
    Result result = write_node(facts);
    History *history = node_patch_history(&result.effect->patch, node);
    Health *health = &history->health;
    account_fail(history, fault->cause, facts->cluster_now);
    health->boot_id = facts->boot_id;
    health->unpatched = fault->unpatched;
    if (fault->recurs)
        health->recovers_at = facts->cluster_now + PROBATION;
    if (fault->found) {
        digests_merge(&health->blamed, &fault->found->stuck, BASELINE_NAMES_MAX);
        digests_merge(&health->baseline.evicted, &fault->found->stuck_revisions,
                      BASELINE_DIGESTS_MAX + BASELINE_NAMES_MAX);
    }
    Phase middle = node->record.installed ? node->record.phase : STORED_PURPOSES[node->record.purpose].middle;
    if (fault->gives_up)
        node_patch_record(&result.effect->patch, node, middle)->expires = facts->cluster_now;
    return result;
}

Result fail_health(const Facts *facts, const Settings *settings, Fault fault)
{
    /* An autoscaler takes the pods away, and then the machine. And a boot that ends a trial is no fault. */
    if (node_is_leaving(&facts->node) || trial_is_unsettled(facts))
        return wait_for_change();
    Result result = count_own_failure(facts, settings, &fault);
    if (result.kind == DONE)
        result = store_own_failure(facts, &fault);
    result.follows_lock = !is_now(facts, OUTSIDE_CYCLE);
    return result;
}

/* On probation, the pods of other nodes come to this one. */
static bool has_pods_to_judge(const Facts *facts, const Settings *settings)
{
    const Health *health = &facts->node.history.health;
    const Baseline *baseline = &health->baseline;
    return check_applies(settings, CHECK_OWN_PODS) &&
           (baseline->daemonsets.count + baseline->static_pods.count + baseline->evicted.count > 0 ||
            health->probation_ends);
}

bool examine_self(const Facts *facts, const Settings *settings, LocalTime since, Examination *ret)
{
    ret->changes_in = NEVER;
    if (has_pods_to_judge(facts, settings)) {
        if (answer_since(facts, settings, CHECK_OWN_PODS, since) != ANSWER_YES)
            return false;
        examine_pods(facts, settings, &facts->node, CHECK_OWN_PODS, settings->daemonset_ready_timeout, ret);
    }
    if (settings->daemonset_ready_timeout > 0 || !facts->node.ready)
        find_node_faults(&facts->node, ret->node);
    return true;
}

Result poll_own_pods(const Facts *facts, const Settings *settings, LocalTime since)
{
    bool failed = facts->node.history.health.verdict == HEALTH_FAILED;
    Usec interval = usec_min(PODS_POLL_FIRST + time_since(facts, since) / 10,
                             failed ? recheck_interval(settings) : PODS_POLL_MOST);
    return has_pods_to_judge(facts, settings) ? ask_every(facts, CHECK_OWN_PODS, since, interval)
                                              : wait_for_change();
}

Result await_own_pods(const Facts *facts, const Settings *settings, LocalTime since)
{
    bool listed = answer_since(facts, settings, CHECK_OWN_PODS, since) == ANSWER_YES;
    return listed || !has_pods_to_judge(facts, settings) ? done() : poll_own_pods(facts, settings, since);
}

Result poll_gently(const Facts *facts, Check check, LocalTime since)
{
    const LastAnswer *answer = &facts->answers[check];
    Usec took = usec_min(time_between(answer->asked, answer->answered), PODS_POLL_MOST);
    return ask_every(facts, check, since,
                     usec_min(PODS_POLL_FIRST + time_since(facts, since) / 10, PODS_POLL_MOST) + 4 * took);
}

Usec time_until_node_is_overdue(const Facts *facts, const Settings *settings, const Examination *found,
                                Usec *faulty_since)
{
    bool faulty = (found->node[0] || found->missing) && settings->daemonset_ready_timeout > 0;
    *faulty_since = !faulty ? 0 : *faulty_since ? *faulty_since : facts->watched;
    return faulty ? *faulty_since + settings->daemonset_ready_timeout - facts->watched : NEVER;
}

bool may_be_replaced(const Facts *facts, const Examination *found, Stopwatch *absence)
{
    LocalTime listed = facts->answers[CHECK_OWN_PODS].asked;
    if (!found->absent || !absence->running)
        *absence = (Stopwatch){found->absent, listed};
    return found->absent && time_between(absence->started, listed) < ABSENT_POD_GONE_AFTER;
}

static void add_doubt(const Facts *facts, const Settings *settings, Status *status)
{
    char cause[CAUSE_SIZE] = "";
    CLEAR(examination_clear) Examination found = {0};
    if (examine_self(facts, settings, LONG_AGO, &found))
        examination_describe(&found, true, cause);
    TEXT_FORMAT(status->message, "%s; the node is on probation and looks bad, so no other reboots%s%s",
                status->message, cause[0] ? ": " : "", cause);
}

void add_health_to_status(const Facts *facts, const Settings *settings, Status *status)
{
    const Node *node = &facts->node;
    const Health *health = &node->history.health;
    bool cordoned = node->record.state == RECORD_OK && node->record.cycle == health->cycle;
    Phase phase = reason_phase(status->reason);
    const char *purpose = STORED_PURPOSES[history_purpose(&node->history, health->cycle)].name;
    if (health->doubted && status->reason != REASON_NONE && phase <= PHASE_WAITING)
        add_doubt(facts, settings, status);
    if (health->verdict == HEALTH_PENDING && phase == PHASE_COOLING && node_is_leaving(node))
        TEXT_FORMAT(status->message, "%s; the node is being removed by %s", status->message,
                    tool_removing(node).text);
    if (health->verdict != HEALTH_FAILED || status->reason == REASON_NONE)
        return;
    if (cordoned && revert_need(facts) == ANSWER_YES) {
        TEXT_FORMAT(status->message, "%s; it has failed its trial: %s", status->message, health->cause);
    } else if (cordoned && node->record.install_began && !node->record.installed) {
        status->reason = REASON_UNHEALTHY;
        TEXT_FORMAT(status->message,
                    "the node stays cordoned until an operator has mended the host and runs \"kubectl rota "
                    "restore %s\": %s",
                    node->name, health->cause);
    } else if (cordoned && is_now(facts, RETURNING)) {
        status->reason = REASON_UNHEALTHY;
        TEXT_FORMAT(status->message,
                    "the node stays cordoned until its verify hook passes or an operator runs \"kubectl rota "
                    "restore %s\": %s",
                    node->name, health->cause);
    } else if (phase == PHASE_WAITING || status->reason == REASON_CHECK_FAILED) {
        TEXT_FORMAT(status->message, "%s; the node failed its last %s: %s", status->message, purpose,
                    health->cause);
    } else if (phase == PHASE_IDLE || phase == PHASE_COOLING) {
        bool cooling = phase == PHASE_COOLING && is_now(facts, ENDING);
        status->reason = REASON_UNHEALTHY;
        TEXT_FORMAT(status->message, "the node failed its last %s: %s%s%s", purpose, health->cause,
                    cooling ? "; now: " : "", cooling ? status->message : "");
    }
}
