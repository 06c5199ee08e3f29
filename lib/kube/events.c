#include "kube/events.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/platform.h"
#include "base/text.h"

#define QUEUE_SIZE 32
#define TRIES_MAX 6
#define RETRY_FIRST (1 * SECONDS)
#define RETRY_MOST (30 * SECONDS)

struct KubeEvents {
    Kube *kube;
    char *controller;
    char instance[129];
    void (*on_idle)(void *userdata);
    void *userdata;

    char *queue[QUEUE_SIZE];
    size_t count;
    int tries;
    bool failing;
    Usec last_time;
    Timer *next;
    KubeCall *call;
};

static void on_posted(const KubeReply *reply, void *userdata)
{
    KubeEvents *events = userdata;
    events->call = NULL;
    bool passing = reply->status == 0 || reply->status == 401 || reply->status == 429 || reply->status >= 500;
    if (passing && ++events->tries < TRIES_MAX) {
        timer_set_after(events->next, jittered(usec_doubled(RETRY_FIRST, events->tries - 1, RETRY_MOST)));
        return;
    }

    /* A conflict is an earlier try that did arrive. */
    bool failed = reply->problem && reply->status != 409;
    if (failed && !events->failing)
        log_warning("cannot post Events: %s", reply->problem);
    events->failing = failed;
    events->tries = 0;
    free(events->queue[0]);
    ARRAY_REMOVE(events->queue, events->count, &events->queue[0]);
    if (events->count > 0)
        timer_set_after(events->next, 0);
    else
        events->on_idle(events->userdata);
}

static void post_next(void *userdata)
{
    KubeEvents *events = userdata;
    events->call =
        kube_start(events->kube, &(KubeRequest){.path = "/apis/events.k8s.io/v1/namespaces/default/events",
                                                .body = events->queue[0],
                                                .on_done = on_posted,
                                                .userdata = events});
}

void kube_events_post(KubeEvents *events, const KubeEvent *event)
{
    if (events->count == QUEUE_SIZE)
        return;
    /* Names sort in the order of posting, and a Node's name may be too long to be part of one. */
    events->last_time = usec_max(kube_now(events->kube), events->last_time + 1);
    char name[64], note[1024];
    TEXT_FORMAT(name, "rota.%" PRIx64 "%08" PRIx32, (uint64_t)events->last_time, (uint32_t)random_u64());
    TEXT_COPY(note, event->note);

    CLEANUP(cJSON_Delete) cJSON *body = json_new_object();
    json_add_string(body, "apiVersion", "events.k8s.io/v1");
    json_add_string(body, "kind", "Event");
    json_add_string(json_ensure_object(body, "metadata"), "name", name);
    cJSON *regarding = json_ensure_object(body, "regarding");
    json_add_string(regarding, "apiVersion", "v1");
    json_add_string(regarding, "kind", "Node");
    json_add_string(regarding, "name", event->node);
    json_add_string(regarding, "uid", event->node_uid);
    json_add_string(body, "eventTime", time_text_micro(events->last_time).text);
    json_add_string(body, "type", event->warning ? "Warning" : "Normal");
    json_add_string(body, "reportingController", events->controller);
    json_add_string(body, "reportingInstance", events->instance);
    json_add_string(body, "action", event->action);
    json_add_string(body, "reason", event->reason);
    json_add_string(body, "note", note);

    events->queue[events->count++] = json_print(body);
    if (events->count == 1)
        timer_set_after(events->next, 0);
}

bool kube_events_are_idle(const KubeEvents *events)
{
    return events->count == 0;
}

KubeEvents *kube_events_new(Kube *kube, const char *controller, const char *instance,
                            void (*on_idle)(void *userdata), void *userdata)
{
    KubeEvents *events = xcalloc(1, sizeof(*events));
    *events = (KubeEvents){.kube = kube,
                           .controller = xstrdup(controller),
                           .on_idle = on_idle,
                           .userdata = userdata,
                           .next = timer_new(post_next, events)};
    TEXT_COPY(events->instance, instance);
    return events;
}

void kube_events_free(KubeEvents *events)
{
    if (!events)
        return;
    kube_cancel(events->call);
    timer_free(events->next);
    FOR_EACH (body, events->queue, events->count)
        free(*body);
    free(events->controller);
    free(events);
}
