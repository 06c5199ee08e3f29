#include "kube/informer.h"

#include "base/loop.h"
#include "base/text.h"
#include "kube/stream.h"

#define RELIST_FIRST (500 * MILLISECONDS)
#define RELIST_MOST (30 * SECONDS)
/* A watch that ends sooner has failed, however politely. */
#define HEALTHY_WATCH (5 * SECONDS)

struct KubeInformer {
    Kube *kube;
    KubeInformerRequest request;
    char *path;
    char *version; /* Where the next watch starts. NULL if it takes a list. */
    KubeStream *stream;
    Timer *next;
    Usec started;
    int failures;
};

static bool on_item(const char *event, const cJSON *object, void *userdata)
{
    KubeInformer *informer = userdata;
    if (informer->version)
        str_replace(&informer->version, json_string_or(object, "metadata.resourceVersion", "0"));
    return informer->request.on_object(object, streq(event, "DELETED"), informer->request.userdata);
}

static void list_again_later(KubeInformer *informer, const char *problem)
{
    free(TAKE(informer->version));
    timer_set_after(informer->next, jittered(usec_doubled(RELIST_FIRST, informer->failures, RELIST_MOST)));
    informer->failures += informer->failures < 16;
    if (problem)
        informer->request.on_state(problem, informer->request.userdata);
}

static void on_listed(const KubeReply *reply, void *userdata)
{
    KubeInformer *informer = userdata;
    informer->stream = NULL;
    if (reply->problem) {
        list_again_later(informer, reply->problem);
        return;
    }
    informer->version = xstrdup(json_string_or(reply->body, "metadata.resourceVersion", "0"));
    timer_set_after(informer->next, 0);
    informer->request.on_state(NULL, informer->request.userdata);
    informer->request.on_list(true, informer->request.userdata);
}

static void on_watch_end(const KubeReply *reply, void *userdata)
{
    KubeInformer *informer = userdata;
    informer->stream = NULL;
    if (clock_monotonic() - informer->started < HEALTHY_WATCH) {
        list_again_later(informer, reply->problem);
        return;
    }
    informer->failures = 0;
    timer_set_after(informer->next, 0);
}

static void start(void *userdata)
{
    KubeInformer *informer = userdata;
    KubeStreamRequest request = {informer->path, KUBE_METADATA, on_item, on_watch_end, informer};
    informer->started = clock_monotonic();
    if (informer->version) {
        informer->stream = kube_watch(informer->kube, &request, informer->version);
        return;
    }
    request.view = KUBE_METADATA_LIST;
    request.on_done = on_listed;
    informer->request.on_list(false, informer->request.userdata);
    informer->stream = kube_list(informer->kube, &request);
}

KubeInformer *kube_informer_new(Kube *kube, const KubeInformerRequest *request)
{
    KubeInformer *informer = xcalloc(1, sizeof(*informer));
    *informer = (KubeInformer){.kube = kube,
                               .request = *request,
                               .path = xstrdup(request->path),
                               .next = timer_new(start, informer)};
    timer_set_after(informer->next, 0);
    return informer;
}

void kube_informer_free(KubeInformer *informer)
{
    if (!informer)
        return;
    kube_stream_cancel(informer->stream);
    timer_free(informer->next);
    free(informer->path);
    free(informer->version);
    free(informer);
}
