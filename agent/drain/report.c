#include "drain/report.h"

#include "base/text.h"
#include "cycle/core/limits.h"
#include "drain/outlook.h"

static bool is_refused(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now)
{
    return planned->wait == WAIT_FOR_SURVEY
               ? planned_survey_problem(plan, planned) != NULL
               : planned->wait == WAIT_FOR_BUDGET || planned_is_stuck(planned, cluster_now) ||
                     (planned->refusal && planned->wait != WAIT_FOR_REPLICA);
}

static bool waits_for_workload(const PlannedPod *planned)
{
    return planned->wait == WAIT_FOR_REPLICA || planned->wait == WAIT_FOR_SURGE;
}

/* What stops all pods is the most worth telling, and then a refusal. A pod that has been named stays named.
 */
static int rank(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now)
{
    int weight = planned->wait >= WAIT_FOR_JOB            ? (int)planned->wait
                 : is_refused(plan, planned, cluster_now) ? 3
                 : waits_for_workload(planned)            ? 2
                                                          : planned->state == POD_EVICTED;
    return 2 * weight + id_equal(&planned->uid, &plan->culprit);
}

static void describe_impossible(const PlannedPod *planned, char *line, size_t size)
{
    if (planned->budgets[1]) {
        text_format(
            line, size,
            "no pod is moved, because pod %s/%s is under the disruption budgets %s and %s, and Kubernetes "
            "evicts no such pod; remove one, or narrow its selector",
            planned->namespace, planned->name, planned->budgets[0]->name, planned->budgets[1]->name);
        return;
    }
    const Budget *budget = planned->budgets[0];
    if (!planned->workload->surge_given_up &&
        !budget_can_never_spare(budget, planned->workload->spec.replicas, 1)) {
        text_format(
            line, size,
            "no pod is moved, because the disruption budget %s/%s can never let pod %s go: %d of its pods "
            "can run on no other node; loosen it, or give %s %s another node",
            planned->namespace, budget->name, planned->name, budget->trapped_here,
            planned->workload->kind_name, planned->workload->name);
        return;
    }
    text_format(line, size,
                "no pod is moved, because the disruption budget %s/%s can never let pod %s go; give it "
                "maxUnavailable: 1, or add a replica to %s %s",
                planned->namespace, planned->budgets[0]->name, planned->name, planned->workload->kind_name,
                planned->workload->name);
}

static void describe_cause(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now, char *line,
                           size_t size)
{
    TimeText timeout = duration_text(replica_timeout(plan->settings));
    if (planned->wait == WAIT_FOR_JOB)
        text_format(line, size, "it matches --drain-wait-selector, and has yet to finish");
    else if (planned->wait == WAIT_FOR_SURVEY && planned_survey_problem(plan, planned))
        text_format(line, size, "%s", planned_survey_problem(plan, planned));
    else if (planned->wait == WAIT_FOR_REPLICA && planned->workload->kind == WORKLOAD_STATEFULSET)
        text_format(line, size,
                    "StatefulSet %s loses one member at a time, and another is not Ready or is about to move",
                    planned->workload->name);
    else if (planned->wait == WAIT_FOR_REPLICA)
        text_format(
            line, size,
            "it is the last Ready replica of %s %s, and stays until another is Ready, which has %s for that",
            planned->workload->kind_name, planned->workload->name, timeout.text);
    else if (planned->refusal)
        text_format(line, size, "%s", planned->refusal);
    else if (planned->wait == WAIT_FOR_SURGE)
        text_format(line, size, "Deployment %s is being restarted, and its new pod has up to %s to be Ready",
                    planned->workload->name, timeout.text);
    else if (planned->wait == WAIT_FOR_BUDGET && planned->budgets[0])
        text_format(line, size, BUDGET_REFUSAL, (int)strlen(planned->budgets[0]->name),
                    planned->budgets[0]->name);
    else if (planned_is_stuck(planned, cluster_now))
        text_format(
            line, size,
            "its grace period is over, and it is still terminating%s%s; --skip-wait-for-delete-timeout "
            "ends the wait for such pods",
            planned->finalizers ? ", with the finalizers " : "",
            planned->finalizers ? planned->finalizers : "");
    else
        text_format(line, size, "%s",
                    planned->state == POD_EVICTED ? "it has been evicted and has yet to stop"
                                                  : "it has yet to be evicted");
}

void report_wait(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now, char *line, size_t size)
{
    char cause[500];
    describe_cause(plan, planned, cluster_now, cause, sizeof(cause));
    if (planned->wait == WAIT_IN_VAIN)
        describe_impossible(planned, line, size);
    else if (planned->wait == WAIT_FOR_REPAIR)
        text_format(line, size,
                    "pod %s/%s stays, because %s %s %s: %s; repair that, or delete this pod yourself",
                    planned->namespace, planned->name, planned->workload->kind_name, planned->workload->name,
                    planned->workload->kind == WORKLOAD_STATEFULSET ? "would lose a second member"
                                                                    : "would lose its last Ready replica",
                    planned->workload->why_stuck);
    else
        text_format(line, size, "waiting for pod %s/%s: %s", planned->namespace, planned->name, cause);
}

Usec report_patience(const PlannedPod *planned)
{
    if (planned->wait != WAIT_IN_VAIN)
        return 0;
    const Workload *workload = planned->workload;
    bool shared = !planned->budgets[1] && workload->spec.known && !workload->surge_given_up &&
                  planned->budgets[0]->status.expected > workload->spec.replicas;
    return shared ? SHARED_BUDGET_WAIT : IMPOSSIBLE_BUDGET_WAIT;
}

static Usec worth_telling_at(const PlannedPod *planned)
{
    if (waits_for_workload(planned) && planned->spared.running)
        return planned->spared.started.since_start + SLOW_TO_REPLACE_AFTER;
    return planned->state == POD_EVICTED ? planned->evicted_at + SLOW_TO_STOP_AFTER : NEVER;
}

DrainReport report_progress(DrainPlan *plan, Instant now, Usec *wake_at)
{
    DrainReport report = {.progress = plan->progress};
    const PlannedPod *culprit = NULL;
    memcpy(report.broken, plan->broken, sizeof(report.broken));
    FOR_EACH (planned, plan->pods, plan->listed ? plan->count : 0) {
        if (!planned_is_in_the_way(plan, planned, now.cluster))
            continue;
        if (planned->deletion_time && !planned_is_stuck(planned, now.cluster))
            *wake_at = usec_min(*wake_at, planned->deletion_time + STUCK_AFTER - now.cluster + now.local);
        report.spares |= waits_for_workload(planned);
        if (!culprit || rank(plan, planned, now.cluster) > rank(plan, culprit, now.cluster))
            culprit = planned;
    }
    report.empty = plan->listed && !culprit;
    if (!culprit)
        return report;

    plan->culprit = culprit->uid;
    report.impossible = culprit->wait >= WAIT_IN_VAIN;
    report.replica_stuck = culprit->wait == WAIT_FOR_REPAIR;
    report.patience = report_patience(culprit);
    report.jobs = culprit->wait == WAIT_FOR_JOB;
    report.spares |= report.jobs;
    report.refused = report.impossible || is_refused(plan, culprit, now.cluster);
    report.slow = report.refused || report.jobs || now.local >= worth_telling_at(culprit);
    if (!report.slow)
        *wake_at = usec_min(*wake_at, worth_telling_at(culprit));

    report_wait(plan, culprit, now.cluster, report.detail, sizeof(report.detail));
    return report;
}

void report_pods_left(const DrainPlan *plan, const DrainReport *report, Usec cluster_now, char *line,
                      size_t size)
{
    char names[400] = "";
    size_t count = 0;
    FOR_EACH (planned, plan->pods, plan->count)
        if (planned_is_in_the_way(plan, planned, cluster_now))
            TEXT_FORMAT(names, "%s%s%s/%s%s", names, count++ ? ", " : "", planned->namespace, planned->name,
                        planned->wait == WAIT_FOR_JOB ? " (waited for)" : "");
    text_format(line, size, "%s%s%spods to evict (%zu): %s",
                report->impossible ? "but the drain cannot finish: " : "",
                report->impossible ? report->detail : "", report->impossible ? "; " : "", count, names);
}
