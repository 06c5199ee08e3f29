#include "kube/informer.h"

#include "base/loop.h"
#include "base/text.h"

#define RETRY_FIRST (500 * MILLISECONDS)
#define RETRY_MOST (30 * SECONDS)
/* A watch that ends sooner has failed, even if it ends without an error. */
#define HEALTHY_WATCH (5 * SECONDS)

struct KubeInformer {
    Kube *kube;
    KubeInformerRequest request;
    char *path;
    char *version; /* Where the next watch starts. */
    bool needs_list;
    KubeStream *list, *watch;
    Timer *next;
    Usec watch_started;
    int failures;
};

static bool on_item(const char *event, const cJSON *object, void *userdata)
{
    const KubeInformer *informer = userdata;
    return informer->request.on_object(event, object, informer->request.userdata);
}

static bool on_event(const char *event, const cJSON *object, void *userdata)
{
    KubeInformer *informer = userdata;
    if (!on_item(event, object, informer))
        return false;
    str_replace(&informer->version, json_string_or(object, "metadata.resourceVersion", "0"));
    return true;
}

static void fail(KubeInformer *informer, KubeBreak kind, const KubeReply *reply)
{
    Usec most = informer->request.retry_most ? informer->request.retry_most : RETRY_MOST;
    Usec pause = jittered(usec_doubled(RETRY_FIRST, informer->failures, most));
    timer_set_after(informer->next, usec_max(pause, reply->retry_after));
    informer->failures += informer->failures < 16;
    informer->needs_list |= kind != KUBE_WATCH_CUT && !informer->request.from_cache;
    informer->request.on_break(kind, reply, informer->request.userdata);
}

static void on_list_end(const KubeReply *reply, void *userdata)
{
    KubeInformer *informer = userdata;
    informer->list = NULL;
    if (reply->problem) {
        fail(informer, KUBE_LIST_FAILED, reply);
        return;
    }
    str_replace(&informer->version, json_string_or(reply->body, "metadata.resourceVersion", "0"));
    timer_set_after(informer->next, 0);
    informer->request.on_listed(informer->request.userdata);
}

static void on_watch_end(const KubeReply *reply, void *userdata)
{
    KubeInformer *informer = userdata;
    informer->watch = NULL;
    if (clock_monotonic() - informer->watch_started < HEALTHY_WATCH) {
        const KubeReply too_short = {.status = reply->status, .problem = "the watch has ended at once"};
        fail(informer, KUBE_WATCH_FAILED, reply->problem ? reply : &too_short);
        return;
    }
    informer->failures = 0;
    if (reply->problem)
        fail(informer, KUBE_WATCH_CUT, reply);
    else
        timer_set_after(informer->next, 0);
}

static void begin(const KubeInformer *informer)
{
    if (informer->request.on_begin)
        informer->request.on_begin(informer->request.userdata);
}

static void start_list(KubeInformer *informer)
{
    KubeView view = informer->request.view == KUBE_METADATA ? KUBE_METADATA_LIST : KUBE_WHOLE;
    informer->needs_list = false;
    begin(informer);
    informer->list =
        kube_list(informer->kube, &(KubeStreamRequest){informer->path, view, on_item, on_list_end, informer});
}

static void start_watch(KubeInformer *informer)
{
    const KubeStreamRequest request = {informer->path, informer->request.view, on_event, on_watch_end,
                                       informer};
    if (informer->request.from_cache)
        begin(informer);
    informer->watch_started = clock_monotonic();
    informer->watch =
        kube_watch(informer->kube, &request, informer->request.from_cache ? "0" : informer->version);
}

static void advance(void *userdata)
{
    KubeInformer *informer = userdata;
    if (informer->list)
        return;
    if (informer->needs_list)
        start_list(informer);
    else if (!informer->watch && !informer->request.unwatched)
        start_watch(informer);
}

void kube_informer_watch(KubeInformer *informer)
{
    informer->request.unwatched = false;
    timer_set_after(informer->next, 0);
}

void kube_informer_list_again(KubeInformer *informer)
{
    informer->needs_list = true;
    timer_set_after(informer->next, 0);
}

KubeInformer *kube_informer_new(Kube *kube, const KubeInformerRequest *request)
{
    KubeInformer *informer = xcalloc(1, sizeof(*informer));
    *informer = (KubeInformer){.kube = kube,
                               .request = *request,
                               .path = xstrdup(request->path),
                               .needs_list = !request->from_cache,
                               .next = timer_new(advance, informer)};
    timer_set_after(informer->next, 0);
    return informer;
}

void kube_informer_free(KubeInformer *informer)
{
    if (!informer)
        return;
    kube_stream_cancel(informer->list);
    kube_stream_cancel(informer->watch);
    timer_free(informer->next);
    free(informer->path);
    free(informer->version);
    free(informer);
}
