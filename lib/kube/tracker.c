#include "kube/tracker.h"

#include "http/encoding.h"
#include "kube/informer.h"
#include "kube/paths.h"

struct KubeTracker {
    Kube *kube;
    KubeTrackerRequest request;
    char *resource, *name, *object_path, *watch_path, *filter;

    uint64_t version; /* Of the object last shown, or 0 if that was no number. */
    uint64_t shown;   /* How many have been. */
    uint64_t shown_before_call, shown_before_watch;

    KubeCall *call;
    KubeInformer *watch;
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

static void on_watch_begin(void *userdata)
{
    KubeTracker *tracker = userdata;
    tracker->shown_before_watch = tracker->shown;
}

static void on_watch_break(KubeBreak kind, const KubeReply *reply, void *userdata)
{
    const KubeTracker *tracker = userdata;
    if (kind == KUBE_WATCH_FAILED)
        tracker->request.on_watch_state(reply->problem, tracker->request.userdata);
    doubt(tracker);
}

void kube_tracker_follow(KubeTracker *tracker, bool follow)
{
    if (!follow)
        kube_informer_free(TAKE(tracker->watch));
    if (!follow || tracker->watch)
        return;
    CLEANUP(free) char *path = kube_with(xstrdup(tracker->watch_path), "labelSelector", tracker->filter);
    const KubeInformerRequest request = {path,
                                         tracker->request.view,
                                         on_watch_begin,
                                         on_event,
                                         .on_break = on_watch_break,
                                         .userdata = tracker,
                                         .from_cache = true};
    tracker->watch = kube_informer_new(tracker->kube, &request);
}

void kube_tracker_filter(KubeTracker *tracker, const char *label_selector)
{
    if (streq(tracker->filter, label_selector))
        return;
    bool following = tracker->watch;
    str_replace(&tracker->filter, label_selector);
    kube_tracker_follow(tracker, false);
    kube_tracker_follow(tracker, following);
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
        .resource = xstrdup(after_last_slash(request->collection)),
        .name = xstrdup(request->name),
        .object_path = buffer_take(&path),
        .watch_path = kube_with(xstrdup(request->collection), "fieldSelector", selector),
    };
    return tracker;
}

void kube_tracker_free(KubeTracker *tracker)
{
    if (!tracker)
        return;
    kube_cancel(tracker->call);
    kube_informer_free(tracker->watch);
    free(tracker->resource);
    free(tracker->name);
    free(tracker->object_path);
    free(tracker->watch_path);
    free(tracker->filter);
    free(tracker);
}
