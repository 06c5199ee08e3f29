#include "drain/drain.h"

#include <malloc.h>

#include "base/loop.h"
#include "base/text.h"
#include "drain/plan.h"
#include "kube/paths.h"
#include "kube/stream.h"

/* Each needs a TLS connection of its own, and more handshakes cost more time than they save. */
#define REQUESTS_AT_ONCE 6
#define RETRY_FIRST (1 * SECONDS)
#define RETRY_MOST (5 * SECONDS)
/* In case a watch goes quiet without breaking. */
#define RELIST_EVERY (1 * MINUTES)

typedef struct Request {
    Drain *drain;
    KubeCall *call;
    Id pod_uid;
    bool evicts; /* Or else it looks up the DaemonSet. */
} Request;

struct Drain {
    const Settings *settings;
    Kube *kube;
    void (*on_report)(const DrainReport *report, void *userdata);
    void *userdata;

    Plan plan;
    char *path;
    Timer *timer;
    KubeStream *list, *watch;
    Usec list_at;
    int list_failures;
    bool too_many_pods; /* In the latest list. */
    char list_problem[600];
    Request requests[REQUESTS_AT_ONCE];

    AnswerFn *answer;
    void *answer_userdata;
    unsigned answer_after_list; /* The number of the last list that is too old to answer from. */
};

static void advance_soon(Drain *drain)
{
    timer_set_after(drain->timer, 0);
}

static Usec retry_time(int failures, const KubeReply *reply)
{
    return clock_monotonic() +
           usec_max(reply->retry_after, jittered(usec_doubled(RETRY_FIRST, failures, RETRY_MOST)));
}

static bool on_pod(const char *event, const cJSON *object, void *userdata)
{
    Drain *drain = userdata;
    Pod pod;
    if (!pod_decode(object, &pod))
        return false;
    advance_soon(drain);
    if (streq(event, "DELETED")) {
        plan_pod_gone(&drain->plan, pod.uid);
        return true;
    }
    if (plan_saw_pod(&drain->plan, &pod, clock_monotonic()))
        return true;
    drain->too_many_pods = drain->plan.count == PLAN_PODS_MAX;
    return false;
}

static void on_watch_end(const KubeReply *reply, void *userdata)
{
    Drain *drain = userdata;
    drain->watch = NULL;
    drain->list_at = usec_min(drain->list_at, retry_time(0, reply));
    advance_soon(drain);
}

static void on_listed(const KubeReply *reply, void *userdata)
{
    Drain *drain = userdata;
    drain->list = NULL;
    advance_soon(drain);
    if (reply->problem) {
        if (drain->too_many_pods)
            TEXT_FORMAT(drain->list_problem, "the node has more than %d pods, the limit for a drain",
                        PLAN_PODS_MAX);
        else
            TEXT_FORMAT(drain->list_problem, "cannot list the node's pods: %s", reply->problem);
        drain->list_at = usec_min(drain->list_at, retry_time(drain->list_failures++, reply));
        return;
    }
    drain->list_problem[0] = '\0';
    drain->list_failures = 0;
    plan_end_list(&drain->plan);
    if (!drain->watch && drain->on_report)
        drain->watch = kube_watch(drain->kube,
                                  &(KubeStreamRequest){.path = drain->path,
                                                       .view = KUBE_METADATA,
                                                       .on_object = on_pod,
                                                       .on_done = on_watch_end,
                                                       .userdata = drain},
                                  json_string(reply->body, "metadata.resourceVersion"));
}

/* The name alone: the counts in the server's message would make one wait read as many. */
static void describe_refusal(const KubeReply *reply, char *line, size_t size)
{
    const char *cause = kube_cause(reply, "DisruptionBudget");
    const char *budget = after_prefix(cause, "The disruption budget ");
    if (budget)
        text_format(line, size, "the disruption budget %.*s allows no eviction now",
                    (int)strcspn(budget, " "), budget);
    else
        text_format(line, size, "%s", is_empty(cause) ? reply->problem : cause);
}

static void on_reply(const KubeReply *reply, void *userdata)
{
    Request *request = userdata;
    Plan *plan = &request->drain->plan;
    request->call = NULL;
    advance_soon(request->drain);

    PlannedPod *planned = plan_find(plan, request->pod_uid.text);
    if (planned)
        planned->in_flight = false;
    /* It has gone, or another reply has settled its fate. */
    if (!planned || planned->state != (request->evicts ? POD_DUE : POD_UNSURE))
        return;

    char cause[400];
    bool gone = request->evicts ? kube_is_not_found(reply, "pods", planned->name)
                                : kube_is_not_found(reply, "daemonsets", planned->daemonset);
    if (reply->problem && !gone) {
        /* That includes a conflict: if the UID has changed, the watch is about to say so. */
        describe_refusal(reply, cause, sizeof(cause));
        plan_refused(planned, cause, retry_time(planned->refusals, reply));
    } else if (!request->evicts) {
        plan_saw_daemonset(plan, planned, !gone);
    } else if (gone) {
        plan_pod_gone(plan, request->pod_uid.text);
    } else {
        plan_evicted(plan, planned, clock_monotonic());
    }
}

static char *eviction_body(const Settings *settings, const PlannedPod *planned)
{
    CLEANUP(cJSON_Delete) cJSON *body = json_new_object();
    json_add_string(body, "apiVersion", "policy/v1");
    json_add_string(body, "kind", "Eviction");
    cJSON *metadata = json_ensure_object(body, "metadata"),
          *options = json_ensure_object(body, "deleteOptions");
    json_add_string(metadata, "name", planned->name);
    json_add_string(metadata, "namespace", planned->namespace);
    /* By name alone this could hit a StatefulSet's replacement on another node. */
    json_add_string(json_ensure_object(options, "preconditions"), "uid", planned->uid.text);
    if (settings->drain_grace_period >= 0)
        json_add_int(options, "gracePeriodSeconds", settings->drain_grace_period);
    return json_print(body);
}

static void start_request(Drain *drain, Request *request, PlannedPod *planned)
{
    bool evicts = planned->state == POD_DUE;
    CLEANUP(free) char *pod = kube_path("/api/v1", planned->namespace, "pods", planned->name);
    CLEANUP(free)
    char *path =
        evicts ? xasprintf("%s/eviction", pod) : kube_daemonset_path(planned->namespace, planned->daemonset);
    CLEANUP(free) char *body = evicts ? eviction_body(drain->settings, planned) : NULL;
    planned->in_flight = true;
    *request = (Request){.drain = drain, .pod_uid = planned->uid, .evicts = evicts};
    request->call = kube_start(drain->kube, &(KubeRequest){.path = path,
                                                           .body = body,
                                                           .view = evicts ? KUBE_WHOLE : KUBE_METADATA,
                                                           .on_done = on_reply,
                                                           .userdata = request});
}

static void answer_if_known(Drain *drain, const DrainReport *report, Usec cluster_now)
{
    if (!drain->answer || drain->list || drain->plan.list_number == drain->answer_after_list)
        return;
    if (!drain->list_problem[0] && !plan_is_sure(&drain->plan))
        return;
    char left[600];
    plan_describe(&drain->plan, cluster_now, left, sizeof(left));
    if (drain->list_problem[0])
        TAKE(drain->answer)(VERDICT_ERROR, drain->list_problem, drain->answer_userdata);
    else
        TAKE(drain->answer)(report->empty ? VERDICT_YES : VERDICT_NO, left, drain->answer_userdata);
}

static void advance(void *userdata)
{
    Drain *drain = userdata;
    Instant now = {clock_monotonic(), kube_now(drain->kube)};
    bool asked = drain->answer && drain->plan.list_number == drain->answer_after_list;
    if (!drain->list && (asked || now.local >= drain->list_at)) {
        plan_begin_list(&drain->plan);
        drain->too_many_pods = false;
        drain->list_at = now.local + RELIST_EVERY;
        drain->list =
            kube_list(drain->kube,
                      &(KubeStreamRequest){
                          .path = drain->path, .on_object = on_pod, .on_done = on_listed, .userdata = drain});
    }

    Usec wake_at = drain->list ? NEVER : drain->list_at;
    PlannedPod *planned;
    FOR_EACH (request, drain->requests, REQUESTS_AT_ONCE)
        if (!request->call && (planned = plan_next(&drain->plan, now, drain->on_report, &wake_at)))
            start_request(drain, request, planned);

    DrainReport report = plan_report(&drain->plan, now, &wake_at);
    if (drain->list_problem[0] && !report.empty) {
        report.refused = report.slow = true;
        TEXT_COPY(report.detail, drain->list_problem);
    }
    timer_set(drain->timer, wake_at);
    if (drain->on_report)
        drain->on_report(&report, drain->userdata);
    answer_if_known(drain, &report, now.cluster);
}

void drain_verify(Drain *drain, AnswerFn *answer, void *userdata)
{
    drain->answer = answer;
    drain->answer_userdata = userdata;
    drain->answer_after_list = drain->plan.list_number;
    advance_soon(drain);
}

Drain *drain_new(const Settings *settings, Kube *kube,
                 void (*on_report)(const DrainReport *report, void *userdata), void *userdata)
{
    CLEANUP(free) char *own_pod_uid = kube_own_pod_uid();
    Drain *drain = xcalloc(1, sizeof(*drain));
    *drain = (Drain){
        .settings = settings,
        .kube = kube,
        .on_report = on_report,
        .userdata = userdata,
        .plan = {.settings = settings, .own_pod_uid = id_from(own_pod_uid)},
        .path = kube_pods_path(settings->node_id, NULL, settings->drain_pod_selector),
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
    kube_stream_cancel(drain->list);
    kube_stream_cancel(drain->watch);
    timer_free(drain->timer);
    plan_clear(&drain->plan);
    free(drain->path);
    free(drain);
    /* A drain is the agent's peak, and glibc would otherwise keep it. */
    malloc_trim(0);
}
