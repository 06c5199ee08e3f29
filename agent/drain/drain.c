#include "drain/drain.h"

#include "base/log.h"
#include "base/loop.h"
#include "base/platform.h"
#include "base/text.h"
#include "drain/cluster_survey.h"
#include "drain/report.h"
#include "drain/retry.h"
#include "drain/rules.h"
#include "drain/survey.h"
#include "kube/informer.h"
#include "kube/paths.h"

typedef struct Request {
    Drain *drain;
    KubeCall *call;
    Id pod_uid;
    Move move;
    bool unchanged_only;
} Request;

struct Drain {
    const Settings *settings;
    Kube *kube;
    void (*on_report)(const DrainReport *report, void *userdata);
    void *userdata;

    Worklist worklist;
    Survey *survey;
    ClusterSurvey *cluster_survey;
    KubeInformer *pods;
    Timer *timer;
    bool listing;
    Usec list_again_at;
    int unanswered;
    DrainReport report;
    bool too_many_pods; /* In the latest list. */
    char list_problem[600];
    Request requests[REQUESTS_AT_ONCE];

    AnswerFn *answer;
    void *answer_userdata;
    unsigned answer_after_list; /* The number of the last list that is too old to answer from. */
};

static void advance_soon(void *userdata)
{
    Drain *drain = userdata;
    timer_set_after(drain->timer, 0);
}

static bool on_pod(const char *event, const cJSON *object, void *userdata)
{
    Drain *drain = userdata;
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    advance_soon(drain);
    if (streq(event, "DELETED")) {
        worklist_pod_gone(&drain->worklist, pod.uid);
        return true;
    }
    if (streq(event, "MODIFIED") ? worklist_pod_changed(&drain->worklist, &pod, clock_monotonic())
                                 : worklist_saw_pod(&drain->worklist, &pod, clock_monotonic()))
        return true;
    drain->too_many_pods = drain->worklist.count == WORKLIST_PODS_MAX;
    return false;
}

static void on_list_begin(void *userdata)
{
    Drain *drain = userdata;
    worklist_begin_list(&drain->worklist);
    drain->listing = true;
    drain->too_many_pods = false;
    drain->list_again_at = clock_monotonic() + RELIST_EVERY;
}

static void on_listed(void *userdata)
{
    Drain *drain = userdata;
    drain->listing = false;
    drain->list_problem[0] = '\0';
    worklist_end_list(&drain->worklist);
    advance_soon(drain);
}

static void on_break(KubeBreak kind, const KubeReply *reply, void *userdata)
{
    Drain *drain = userdata;
    if (kind != KUBE_LIST_FAILED)
        return;
    drain->listing = false;
    drain->unanswered += reply->status == 0;
    if (drain->too_many_pods)
        TEXT_FORMAT(drain->list_problem, "the node has more than %d pods, the limit for a drain",
                    WORKLIST_PODS_MAX);
    else
        TEXT_FORMAT(drain->list_problem, "cannot list the node's pods: %s", reply->problem);
    advance_soon(drain);
}

static void describe_refusal(const KubeReply *reply, char *line, size_t size)
{
    const char *cause = kube_cause(reply, "DisruptionBudget");
    const char *budget = after_prefix(cause, "The disruption budget ");
    if (budget)
        text_format(line, size, BUDGET_REFUSAL, (int)strcspn(budget, " "), budget);
    else
        text_format(line, size, "%s", is_empty(cause) ? reply->problem : cause);
}

static void on_restarted(Worklist *worklist, Resident *resident, const KubeReply *reply)
{
    Workload *workload = resident->workload;
    char cause[400];
    free(TAKE(resident->refusal));
    if (!reply->problem) {
        log_info("restarted Deployment %s/%s, to move its one replica", resident->namespace, workload->name);
        workload->spec.restarted_at = worklist->terms.cycle;
        /* The new pod's time begins now. */
        workload->missing = 0;
        return;
    }
    TEXT_FORMAT(cause, "cannot restart Deployment %s: %s", workload->name, reply->problem);
    workload->surge_given_up = kube_is_not_found(reply, "deployments", workload->name);
    if (!workload->surge_given_up)
        worklist_refused(resident, cause, retry_time(resident->refusals, reply));
}

static void on_reply(const KubeReply *reply, void *userdata)
{
    Request *request = userdata;
    Worklist *worklist = &request->drain->worklist;
    bool evicts = request->move == MOVE_EVICT;
    request->call = NULL;
    request->drain->unanswered += reply->status == 0;
    advance_soon(request->drain);

    Resident *resident = worklist_find(worklist, request->pod_uid.text);
    if (resident)
        rules_answered(resident, request->move, !reply->problem);
    /* It has gone, or another reply has settled its fate. */
    if (!resident || resident->state != (request->move == MOVE_FIND_DAEMONSET ? POD_UNSURE : POD_DUE))
        return;
    if (request->move == MOVE_RESTART_ROLLOUT) {
        on_restarted(worklist, resident, reply);
        return;
    }

    char cause[400];
    bool gone = evicts ? kube_is_not_found(reply, "pods", resident->name)
                       : kube_is_not_found(reply, "daemonsets", resident->daemonset);
    if (reply->status == 409 && request->unchanged_only) {
        /* It is judged anew, as the watch shows it. */
        resident->retry_at = retry_time(0, reply);
    } else if (reply->problem && !gone) {
        /* That includes a conflict: if the UID has changed, the watch is about to say so. */
        describe_refusal(reply, cause, sizeof(cause));
        worklist_refused(resident, cause, retry_time(resident->refusals, reply));
    } else if (!evicts) {
        worklist_saw_daemonset(worklist, resident, !gone);
    } else if (gone) {
        worklist_pod_gone(worklist, request->pod_uid.text);
    } else {
        worklist_evicted(worklist, resident, clock_monotonic());
    }
}

static char *eviction_body(const Settings *settings, const Resident *resident, bool unchanged_only)
{
    CLEANUP(cJSON_Delete) cJSON *body = json_new_object();
    json_add_string(body, "apiVersion", "policy/v1");
    json_add_string(body, "kind", "Eviction");
    cJSON *metadata = json_ensure_object(body, "metadata"),
          *options = json_ensure_object(body, "deleteOptions");
    json_add_string(metadata, "name", resident->name);
    json_add_string(metadata, "namespace", resident->namespace);
    /* By name alone this could hit a StatefulSet's replacement on another node. */
    json_add_string(json_ensure_object(options, "preconditions"), "uid", resident->uid.text);
    if (unchanged_only)
        json_add_string(json_ensure_object(options, "preconditions"), "resourceVersion", resident->version);
    if (settings->drain_grace_period >= 0)
        json_add_int(options, "gracePeriodSeconds", settings->drain_grace_period);
    return json_print(body);
}

/* The cycle's own time, so that a repeated request changes nothing. */
static char *restart_body(const Worklist *worklist)
{
    CLEANUP(cJSON_Delete) cJSON *body = json_new_object();
    cJSON *template = json_ensure_object(json_ensure_object(body, "spec"), "template");
    json_add_string(json_ensure_object(json_ensure_object(template, "metadata"), "annotations"),
                    KEY_RESTARTED_AT, time_text(worklist->terms.cycle).text);
    return json_print(body);
}

static void start_request(Drain *drain, Request *request, const Resident *resident)
{
    CLEANUP(free) char *path = NULL, *body = NULL;
    request->unchanged_only =
        request->move == MOVE_EVICT && rules_evict_unchanged(&drain->worklist, resident);
    if (request->move == MOVE_EVICT) {
        CLEANUP(free) char *pod = kube_path("/api/v1", resident->namespace, "pods", resident->name);
        path = xasprintf("%s/eviction", pod);
        body = eviction_body(drain->settings, resident, request->unchanged_only);
    } else if (request->move == MOVE_RESTART_ROLLOUT) {
        path = kube_path("/apis/apps/v1", resident->namespace, "deployments", resident->workload->name);
        body = restart_body(&drain->worklist);
    } else {
        path = kube_daemonset_path(resident->namespace, resident->daemonset);
    }
    request->drain = drain;
    request->pod_uid = resident->uid;
    request->call = kube_start(
        drain->kube,
        &(KubeRequest){.path = path,
                       .body = body,
                       .patch_type = request->move == MOVE_RESTART_ROLLOUT ? KUBE_MERGE_PATCH : NULL,
                       .view = request->move == MOVE_EVICT ? KUBE_WHOLE : KUBE_METADATA,
                       .on_done = on_reply,
                       .userdata = request});
}

static void answer_if_known(Drain *drain, const DrainReport *report, Usec cluster_now)
{
    if (!drain->answer || drain->listing || drain->worklist.list_number == drain->answer_after_list)
        return;
    if (!drain->list_problem[0] && !worklist_is_sure(&drain->worklist))
        return;
    char left[600];
    report_pods_left(&drain->worklist, report, cluster_now, left, sizeof(left));
    if (drain->list_problem[0])
        TAKE(drain->answer)(ANSWER_ERROR, drain->list_problem, drain->answer_userdata);
    else
        TAKE(drain->answer)(report->empty ? ANSWER_YES : ANSWER_NO, left, drain->answer_userdata);
}

static void advance(void *userdata)
{
    Drain *drain = userdata;
    Instant now = {clock_monotonic(), kube_now(drain->kube)};
    if (now.local >= drain->list_again_at) {
        drain->list_again_at = NEVER;
        kube_informer_list_again(drain->pods);
    }

    Usec wake_at = drain->list_again_at;
    const Resident *resident;
    survey_refresh(drain->survey, now.local);
    FOR_EACH (request, drain->requests, REQUESTS_AT_ONCE) {
        if (request->call)
            continue;
        if (!(resident = rules_next(&drain->worklist, now, drain->on_report, &request->move, &wake_at)))
            break;
        start_request(drain, request, resident);
    }
    rules_judge(&drain->worklist, now, &wake_at);
    DrainReport report = report_progress(&drain->worklist, now, &wake_at);
    if (drain->list_problem[0] && !report.empty) {
        report.refused = report.slow = true;
        TEXT_COPY(report.detail, drain->list_problem);
    }
    report.unanswered = drain->unanswered;
    drain->report = report;
    survey_advance(drain->survey, now.local, &wake_at);
    cluster_survey_advance(drain->cluster_survey, now.local, &wake_at);
    timer_set(drain->timer, wake_at);
    if (drain->on_report)
        drain->on_report(&report, drain->userdata);
    answer_if_known(drain, &report, now.cluster);
}

const DrainReport *drain_report(const Drain *drain)
{
    return &drain->report;
}

void drain_set_terms(Drain *drain, DrainTerms terms)
{
    if (worklist_set_terms(&drain->worklist, &terms))
        advance_soon(drain);
}

void drain_verify(Drain *drain, AnswerFn *answer, void *userdata)
{
    drain->answer = answer;
    drain->answer_userdata = userdata;
    drain->answer_after_list = drain->worklist.list_number;
    if (answer)
        kube_informer_list_again(drain->pods);
}

Drain *drain_new(const Settings *settings, Kube *kube,
                 void (*on_report)(const DrainReport *report, void *userdata), void *userdata)
{
    CLEANUP(free) char *own_pod_uid = kube_own_pod_uid();
    /* Pods that are waited for may be outside the drain's own selector. */
    const char *selector = settings->drain_wait_selectors.count > 0 ? NULL : settings->drain_pod_selector;
    CLEANUP(free) char *path = kube_pods_path(settings->node_id, NULL, selector);
    Drain *drain = xcalloc(1, sizeof(*drain));
    const KubeInformerRequest pods = {path,
                                      KUBE_WHOLE,
                                      on_list_begin,
                                      on_pod,
                                      on_listed,
                                      on_break,
                                      drain,
                                      .unwatched = !on_report,
                                      .retry_most = ASK_AGAIN_MOST};
    *drain = (Drain){
        .settings = settings,
        .kube = kube,
        .on_report = on_report,
        .userdata = userdata,
        .worklist = worklist_new(settings, own_pod_uid),
        .survey = survey_new(&drain->worklist, kube, advance_soon, drain),
        .cluster_survey = cluster_survey_new(&drain->worklist, kube, advance_soon, drain),
        .pods = kube_informer_new(kube, &pods),
        .list_again_at = NEVER,
        .timer = timer_new(advance, drain),
    };
    advance_soon(drain);
    return drain;
}

void drain_free(Drain *drain)
{
    if (!drain)
        return;
    FOR_EACH (request, drain->requests, REQUESTS_AT_ONCE)
        kube_cancel(request->call);
    kube_informer_free(drain->pods);
    timer_free(drain->timer);
    survey_free(drain->survey);
    cluster_survey_free(drain->cluster_survey);
    worklist_clear(&drain->worklist);
    free(drain);
    /* A drain is the agent's peak, and glibc would otherwise keep it. */
    memory_trim();
}
