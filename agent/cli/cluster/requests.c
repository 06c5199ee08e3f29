#include "cli/cluster/requests.h"

#include "base/loop.h"

typedef struct Pending {
    bool done;
    int result;
    cJSON *body;
    Error *err;
    const KubeStreamRequest *list;
} Pending;

static void on_reply(const KubeReply *reply, void *userdata)
{
    Pending *pending = userdata;
    pending->done = true;
    /* Only the API server names the object that it cannot find. */
    bool is_gone = reply->status == 404 && json_string(reply->body, "details.name");
    if (reply->problem)
        pending->result = error_set(pending->err,
                                    is_gone                ? -ENOENT
                                    : reply->status == 409 ? -EAGAIN
                                    : reply->status == 403 ? -EACCES
                                                           : -EIO,
                                    "%s", reply->problem);
    else
        pending->body = must(cJSON_Duplicate(reply->body, true));
}

static int wait_for_reply(Pending *pending, cJSON **ret)
{
    loop_run_until(&pending->done);
    if (ret && pending->result >= 0)
        *ret = TAKE(pending->body);
    cJSON_Delete(pending->body);
    return pending->result;
}

int request_now(Kube *kube, KubeRequest request, cJSON **ret, Error *err)
{
    Pending pending = {.err = err};
    request.on_done = on_reply;
    request.userdata = &pending;
    kube_start(kube, &request);
    return wait_for_reply(&pending, ret);
}

static bool on_listed(const char *event, const cJSON *object, void *userdata)
{
    const Pending *pending = userdata;
    return pending->list->on_object(event, object, pending->list->userdata);
}

int list_now(Kube *kube, KubeStreamRequest request, Error *err)
{
    Pending pending = {.err = err, .list = &request};
    kube_list(kube, &(KubeStreamRequest){request.path, request.view, on_listed, on_reply, &pending});
    return wait_for_reply(&pending, NULL);
}

static void on_slept(void *done)
{
    *(bool *)done = true;
}

void sleep_on_loop(Usec duration)
{
    bool done = false;
    CLEANUP(timer_free) Timer *timer = timer_new(on_slept, &done);
    timer_set_after(timer, duration);
    loop_run_until(&done);
}

int patch_now(Kube *kube, char *path, char *body, Error *err)
{
    int r = request_now(
        kube,
        (KubeRequest){.path = path, .body = body, .patch_type = KUBE_MERGE_PATCH, .view = KUBE_METADATA},
        NULL, err);
    free(path);
    free(body);
    return r;
}
