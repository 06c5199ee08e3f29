#include "drain/report.h"

#include "base/text.h"
#include "cycle/core/limits.h"
#include "drain/outlook.h"

static bool is_refused(const Worklist *worklist, const Resident *resident, Usec cluster_now)
{
    return resident->wait == WAIT_FOR_SURVEY
               ? resident_survey_problem(worklist, resident) != NULL
               : resident->wait == WAIT_FOR_BUDGET || resident_is_stuck(resident, cluster_now) ||
                     (resident->refusal && resident->wait != WAIT_FOR_REPLICA);
}

static bool waits_for_workload(const Resident *resident)
{
    return resident->wait == WAIT_FOR_REPLICA || resident->wait == WAIT_FOR_SURGE;
}

/* What stops all pods is the most worth telling, and then a refusal. A pod that has been named stays named.
 */
static int rank(const Worklist *worklist, const Resident *resident, Usec cluster_now)
{
    int weight = resident->wait >= WAIT_FOR_JOB                ? (int)resident->wait
                 : is_refused(worklist, resident, cluster_now) ? 3
                 : waits_for_workload(resident)                ? 2
                                                               : resident->state == POD_EVICTED;
    return 2 * weight + id_equal(&resident->uid, &worklist->culprit);
}

static void describe_impossible(const Resident *resident, char *line, size_t size)
{
    if (resident->budgets[1]) {
        text_format(
            line, size,
            "no pod is moved, because pod %s/%s is under the disruption budgets %s and %s, and Kubernetes "
            "evicts no such pod; remove one, or narrow its selector",
            resident->namespace, resident->name, resident->budgets[0]->name, resident->budgets[1]->name);
        return;
    }
    const Budget *budget = resident->budgets[0];
    if (!resident->workload->surge_given_up &&
        !budget_can_never_spare(budget, resident->workload->spec.replicas, 1)) {
        text_format(
            line, size,
            "no pod is moved, because the disruption budget %s/%s can never let pod %s go: %d of its pods "
            "can run on no other node; loosen it, or give %s %s another node",
            resident->namespace, budget->name, resident->name, budget->trapped_here,
            resident->workload->kind_name, resident->workload->name);
        return;
    }
    text_format(line, size,
                "no pod is moved, because the disruption budget %s/%s can never let pod %s go; give it "
                "maxUnavailable: 1, or add a replica to %s %s",
                resident->namespace, resident->budgets[0]->name, resident->name,
                resident->workload->kind_name, resident->workload->name);
}

static void describe_cause(const Worklist *worklist, const Resident *resident, Usec cluster_now, char *line,
                           size_t size)
{
    TimeText timeout = duration_text(replica_timeout(worklist->settings));
    if (resident->wait == WAIT_FOR_JOB)
        text_format(line, size, "it matches --drain-wait-selector, and has yet to finish");
    else if (resident->wait == WAIT_FOR_SURVEY && resident_survey_problem(worklist, resident))
        text_format(line, size, "%s", resident_survey_problem(worklist, resident));
    else if (resident->wait == WAIT_FOR_REPLICA && resident->workload->kind == WORKLOAD_STATEFULSET)
        text_format(line, size,
                    "StatefulSet %s loses one member at a time, and another is not Ready or is about to move",
                    resident->workload->name);
    else if (resident->wait == WAIT_FOR_REPLICA)
        text_format(
            line, size,
            "it is the last Ready replica of %s %s, and stays until another is Ready, which has %s for that",
            resident->workload->kind_name, resident->workload->name, timeout.text);
    else if (resident->refusal)
        text_format(line, size, "%s", resident->refusal);
    else if (resident->wait == WAIT_FOR_SURGE)
        text_format(line, size, "Deployment %s is being restarted, and its new pod has up to %s to be Ready",
                    resident->workload->name, timeout.text);
    else if (resident->wait == WAIT_FOR_BUDGET && resident->budgets[0])
        text_format(line, size, BUDGET_REFUSAL, (int)strlen(resident->budgets[0]->name),
                    resident->budgets[0]->name);
    else if (resident_is_stuck(resident, cluster_now))
        text_format(
            line, size,
            "its grace period is over, and it is still terminating%s%s; --skip-wait-for-delete-timeout "
            "ends the wait for such pods",
            resident->finalizers ? ", with the finalizers " : "",
            resident->finalizers ? resident->finalizers : "");
    else
        text_format(line, size, "%s",
                    resident->state == POD_EVICTED ? "it has been evicted and has yet to stop"
                                                   : "it has yet to be evicted");
}

void report_wait(const Worklist *worklist, const Resident *resident, Usec cluster_now, char *line,
                 size_t size)
{
    char cause[500];
    describe_cause(worklist, resident, cluster_now, cause, sizeof(cause));
    if (resident->wait == WAIT_IN_VAIN)
        describe_impossible(resident, line, size);
    else if (resident->wait == WAIT_FOR_REPAIR)
        text_format(
            line, size, "pod %s/%s stays, because %s %s %s: %s; repair that, or delete this pod yourself",
            resident->namespace, resident->name, resident->workload->kind_name, resident->workload->name,
            resident->workload->kind == WORKLOAD_STATEFULSET ? "would lose a second member"
                                                             : "would lose its last Ready replica",
            resident->workload->why_stuck);
    else
        text_format(line, size, "waiting for pod %s/%s: %s", resident->namespace, resident->name, cause);
}

Usec report_patience(const Resident *resident)
{
    if (resident->wait != WAIT_IN_VAIN)
        return 0;
    const Workload *workload = resident->workload;
    bool shared = !resident->budgets[1] && workload->spec.known && !workload->surge_given_up &&
                  resident->budgets[0]->status.expected > workload->spec.replicas;
    return shared ? SHARED_BUDGET_WAIT : IMPOSSIBLE_BUDGET_WAIT;
}

static Usec worth_telling_at(const Resident *resident)
{
    if (waits_for_workload(resident) && resident->spared.running)
        return resident->spared.started.since_start + SLOW_TO_REPLACE_AFTER;
    return resident->state == POD_EVICTED ? resident->evicted_at + SLOW_TO_STOP_AFTER : NEVER;
}

DrainReport report_progress(Worklist *worklist, Instant now, Usec *wake_at)
{
    DrainReport report = {.progress = worklist->progress};
    const Resident *culprit = NULL;
    memcpy(report.broken, worklist->broken, sizeof(report.broken));
    FOR_EACH (resident, worklist->pods, worklist->count) {
        report.tool_pod |= resident->of_tool && !resident->finished;
        if (!worklist->listed || !resident_is_in_the_way(worklist, resident, now.cluster))
            continue;
        if (resident->deletion_time && !resident_is_stuck(resident, now.cluster))
            *wake_at = usec_min(*wake_at, resident->deletion_time + STUCK_AFTER - now.cluster + now.local);
        report.spares |= waits_for_workload(resident);
        if (!culprit || rank(worklist, resident, now.cluster) > rank(worklist, culprit, now.cluster))
            culprit = resident;
    }
    report.empty = worklist->listed && !culprit;
    if (!culprit)
        return report;

    worklist->culprit = culprit->uid;
    report.impossible = culprit->wait >= WAIT_IN_VAIN;
    report.replica_stuck = culprit->wait == WAIT_FOR_REPAIR;
    report.patience = report_patience(culprit);
    report.jobs = culprit->wait == WAIT_FOR_JOB;
    report.spares |= report.jobs;
    report.refused = report.impossible || is_refused(worklist, culprit, now.cluster);
    report.slow = report.refused || report.jobs || now.local >= worth_telling_at(culprit);
    if (!report.slow)
        *wake_at = usec_min(*wake_at, worth_telling_at(culprit));

    report_wait(worklist, culprit, now.cluster, report.detail, sizeof(report.detail));
    return report;
}

void report_pods_left(const Worklist *worklist, const DrainReport *report, Usec cluster_now, char *line,
                      size_t size)
{
    char names[400] = "";
    size_t count = 0;
    FOR_EACH (resident, worklist->pods, worklist->count)
        if (resident_is_in_the_way(worklist, resident, cluster_now))
            TEXT_FORMAT(names, "%s%s%s/%s%s", names, count++ ? ", " : "", resident->namespace, resident->name,
                        resident->wait == WAIT_FOR_JOB ? " (waited for)" : "");
    text_format(line, size, "%s%s%spods to evict (%zu): %s",
                report->impossible ? "but the drain cannot finish: " : "",
                report->impossible ? report->detail : "", report->impossible ? "; " : "", count, names);
}
