#include "kube/tracker.h"

#include "base/loop.h"
#include "http/encoding.h"
#include "kube/paths.h"
#include "kube/stream.h"

#define REWATCH_FIRST (500 * MILLISECONDS)
#define REWATCH_MOST (30 * SECONDS)
/* A watch that ends sooner has failed, however politely. */
#define HEALTHY_WATCH (5 * SECONDS)

struct KubeTracker {
    Kube *kube;
    KubeTrackerRequest request;
    char *resource, *name, *object_path, *watch_path, *filter;

    uint64_t version; /* Of the object last shown, or 0 if that was no number. */
    uint64_t shown;   /* How many have been. */
    uint64_t shown_before_call, shown_before_watch;

    KubeCall *call;
    KubeStream *watch;
    Timer *rewatch;
    bool following;
    Usec watch_started;
    int watch_failures;
};

/* 0 if it is no number. */
static uint64_t version_of(const cJSON *object)
{
    char *end;
    uint64_t version = strtoull(json_string_or(object, "metadata.resourceVersion", ""), &end, 10);
    return *end ? 0 : version;
}

static bool is_old(const KubeTracker *tracker, const cJSON *object)
{
    return version_of(object) && version_of(object) <= tracker->version;
}

static bool show(KubeTracker *tracker, const cJSON *object, bool gone)
{
    if (!tracker->request.on_object(gone ? NULL : object, tracker->request.userdata))
        return false;
    tracker->shown++;
    if (object)
        tracker->version = version_of(object);
    return true;
}

static void doubt(const KubeTracker *tracker)
{
    if (tracker->request.on_doubt)
        tracker->request.on_doubt(tracker->request.userdata);
}

static bool on_event(const char *event, const cJSON *object, void *userdata)
{
    KubeTracker *tracker = userdata;
    tracker->request.on_watch_state(NULL, tracker->request.userdata);
    /* That is also what the server calls an object that no longer matches. */
    if (tracker->filter && streq(event, "DELETED"))
        return true;
    if (!is_old(tracker, object))
        return object && show(tracker, object, streq(event, "DELETED"));
    /* A cache that lags, or versions that went back when etcd was restored. Only a read can tell. */
    if (version_of(object) < tracker->version && tracker->shown == tracker->shown_before_watch)
        doubt(tracker);
    return true;
}

static void on_watch_end(const KubeReply *reply, void *userdata)
{
    KubeTracker *tracker = userdata;
    bool lasted = clock_monotonic() - tracker->watch_started >= HEALTHY_WATCH;
    tracker->watch = NULL;
    tracker->watch_failures = lasted ? 0 : tracker->watch_failures + (tracker->watch_failures < 16);
    timer_set_after(tracker->rewatch,
                    lasted && !reply->problem
                        ? 0
                        : jittered(usec_doubled(REWATCH_FIRST, tracker->watch_failures - 1, REWATCH_MOST)));
    /* Load balancers cut quiet connections, so one that lasted is no fault. */
    if (reply->problem && !lasted)
        tracker->request.on_watch_state(reply->problem, tracker->request.userdata);
    if (reply->problem)
        doubt(tracker);
}

/* Version 0 starts from the server's cached state: it cannot expire, and needs no bookmark to wake up for. */
static void start_watch(void *userdata)
{
    KubeTracker *tracker = userdata;
    tracker->watch_started = clock_monotonic();
    tracker->shown_before_watch = tracker->shown;
    CLEANUP(free) char *path = kube_with(xstrdup(tracker->watch_path), "labelSelector", tracker->filter);
    tracker->watch = kube_watch(tracker->kube,
                                &(KubeStreamRequest){.path = path,
                                                     .view = tracker->request.view,
                                                     .on_object = on_event,
                                                     .on_done = on_watch_end,
                                                     .userdata = tracker},
                                "0");
}

static void replace_watch(KubeTracker *tracker)
{
    kube_stream_cancel(TAKE(tracker->watch));
    timer_set_after(tracker->rewatch, tracker->following ? 0 : NEVER);
}

void kube_tracker_follow(KubeTracker *tracker, bool follow)
{
    if (tracker->following == follow)
        return;
    tracker->following = follow;
    replace_watch(tracker);
}

void kube_tracker_filter(KubeTracker *tracker, const char *label_selector)
{
    if (streq(tracker->filter, label_selector))
        return;
    str_replace(&tracker->filter, label_selector);
    replace_watch(tracker);
}

static void on_reply(const KubeReply *reply, void *userdata)
{
    KubeTracker *tracker = userdata;
    const KubeReply unreadable = {.problem = "the API server's reply is not the object that was asked for"};
    const KubeReply no_answer = {.problem = reply->problem, .retry_after = reply->retry_after};
    bool overtaken = tracker->shown != tracker->shown_before_call && is_old(tracker, reply->body);
    tracker->call = NULL;
    if (kube_is_not_found(reply, tracker->resource, tracker->name))
        show(tracker, NULL, true);
    else if (reply->status == 404)
        reply = &no_answer;
    else if (!reply->problem && !overtaken && !show(tracker, reply->body, false))
        reply = &unreadable;
    tracker->request.on_reply(reply, tracker->request.userdata);
}

void kube_tracker_patch(KubeTracker *tracker, const char *subresource, const char *type, const char *body)
{
    ASSERT(!tracker->call);
    CLEANUP(free) char *path = xasprintf("%s%s", tracker->object_path, subresource);
    tracker->shown_before_call = tracker->shown;
    tracker->call = kube_start(
        tracker->kube,
        &(KubeRequest){
            .path = path, .body = body, .patch_type = type, .on_done = on_reply, .userdata = tracker});
}

void kube_tracker_read(KubeTracker *tracker)
{
    kube_tracker_patch(tracker, "", NULL, NULL);
}

KubeTracker *kube_tracker_new(Kube *kube, const KubeTrackerRequest *request)
{
    Buffer path = {0};
    buffer_printf(&path, "%s/", request->collection);
    buffer_add_percent_encoded(&path, request->name);
    /* The selector is also what lets a role with resourceNames allow the watch. */
    CLEANUP(free) char *selector = xasprintf("metadata.name=%s", request->name);

    KubeTracker *tracker = xcalloc(1, sizeof(*tracker));
    *tracker = (KubeTracker){
        .kube = kube,
        .request = *request,
        .resource = xstrdup(basename(request->collection)),
        .name = xstrdup(request->name),
        .object_path = buffer_take(&path),
        .watch_path = kube_with(xstrdup(request->collection), "fieldSelector", selector),
        .rewatch = timer_new(start_watch, tracker),
    };
    return tracker;
}

void kube_tracker_free(KubeTracker *tracker)
{
    if (!tracker)
        return;
    kube_cancel(tracker->call);
    kube_stream_cancel(tracker->watch);
    timer_free(tracker->rewatch);
    free(tracker->resource);
    free(tracker->name);
    free(tracker->object_path);
    free(tracker->watch_path);
    free(tracker->filter);
    free(tracker);
}
