#include "kube/stream.h"

#include <stdio.h>

#include "base/loop.h"
#include "base/splitter.h"
#include "kube/paths.h"

#define OBJECTS_PER_PAGE 500
#define PAGES_MAX 1000
#define PAGE_TIMEOUT (1 * MINUTES)
#define WATCH_LENGTH (10 * MINUTES)
#define WATCH_OVERTIME (15 * SECONDS)
/* It is most of an object's metadata, and the API server cannot be told to leave it out. */
#define UNREAD_ARRAY "managedFields"

struct KubeStream {
    Kube *kube;
    KubeStreamRequest request;
    char *path;
    KubeCall *call;
    Splitter splitter;
    int pages;
    Error failure;
};

void kube_stream_cancel(KubeStream *stream)
{
    if (!stream)
        return;
    kube_cancel(stream->call);
    splitter_clear(&stream->splitter);
    free(stream->path);
    free(stream);
}

static bool on_piece(const cJSON *piece, void *userdata)
{
    KubeStream *stream = userdata;
    if (stream->splitter.arrays)
        return stream->request.on_object("ADDED", piece, stream->request.userdata);

    const char *event = json_string(piece, "type");
    if (streq(event, "ADDED") || streq(event, "MODIFIED") || streq(event, "DELETED"))
        return stream->request.on_object(event, json_member(piece, "object"), stream->request.userdata);
    if (streq(event, "BOOKMARK"))
        return true;
    error_fill(&stream->failure, -EIO, "the watch failed: %s",
               json_string_or(piece, "object.message", "it sent something that is no event"));
    return false;
}

/* As in "pod apps/web". False if the name is not in `piece`. */
static bool name_object(const KubeStream *stream, const cJSON *piece, char *line, size_t size)
{
    /* A watch's event and a Table's row both wrap their object. A row's first cell is the name. */
    const cJSON *object = json_member(piece, "object") ? json_member(piece, "object") : piece;
    const char *namespace = json_string(object, "metadata.namespace");
    const char *name = json_string_or(
        object, "metadata.name", cJSON_GetStringValue(cJSON_GetArrayItem(json_member(piece, "cells"), 0)));
    if (!name)
        return false;
    CLEANUP(free) char *collection = xstrndup(stream->path, strcspn(stream->path, "?"));
    const char *resource = after_last_slash(collection);
    /* Every resource that is listed here makes its plural with an s. */
    text_format(line, size, "%.*s %s%s%s", (int)strlen(resource) - 1, resource, namespace ? namespace : "",
                namespace ? "/" : "", name);
    return true;
}

static void fail_on_object(KubeStream *stream, const Error *cause)
{
    CLEANUP(cJSON_Delete) cJSON *piece = splitter_failed_object(&stream->splitter);
    char object[400];
    if (!name_object(stream, piece, object, sizeof(object)))
        stream->failure = *cause;
    else if (stream->splitter.object_size > KUBE_OBJECT_SIZE_MAX)
        error_fill(&stream->failure, cause->code, "%s is larger than the limit of %zu MiB", object,
                   KUBE_OBJECT_SIZE_MAX / 1024 / 1024);
    else if (cause->code == -ECANCELED)
        error_fill(&stream->failure, cause->code, "%s cannot be read", object);
    else
        error_fill(&stream->failure, cause->code, "%s cannot be read: %s", object, cause->text);
}

static bool on_data(const char *bytes, size_t length, void *userdata)
{
    KubeStream *stream = userdata;
    Error err;
    if (splitter_feed(&stream->splitter, bytes, length, &err) < 0 && !stream->failure.code)
        fail_on_object(stream, &err);
    return !stream->failure.code;
}

static void finish(KubeStream *stream, const KubeReply *reply)
{
    KubeStreamRequest request = stream->request;
    Error failure = stream->failure;
    stream->call = NULL;
    kube_stream_cancel(stream);
    request.on_done(failure.code ? &(KubeReply){.problem = failure.text} : reply, request.userdata);
}

/* Takes `path`. */
static void start_call(KubeStream *stream, char *path, Usec timeout, KubeReplyFn *on_done)
{
    splitter_clear(&stream->splitter);
    stream->call = kube_start(stream->kube, &(KubeRequest){.path = path,
                                                           .view = stream->request.view,
                                                           .timeout = timeout,
                                                           .on_data = on_data,
                                                           .on_done = on_done,
                                                           .userdata = stream,
                                                           .watches = !stream->splitter.arrays});
    free(path);
}

static KubeStream *stream_new(Kube *kube, const KubeStreamRequest *request, const char *const *arrays)
{
    KubeStream *stream = xcalloc(1, sizeof(*stream));
    *stream = (KubeStream){.kube = kube,
                           .request = *request,
                           .path = xstrdup(request->path),
                           .splitter = {arrays, KUBE_OBJECT_SIZE_MAX, on_piece, stream, UNREAD_ARRAY}};
    return stream;
}

static void on_page(const KubeReply *reply, void *userdata);

static void request_page(KubeStream *stream, const char *token)
{
    char limit[16];
    snprintf(limit, sizeof(limit), "%d",
             stream->request.at_most > 0 ? stream->request.at_most : OBJECTS_PER_PAGE);
    start_call(stream, kube_with(kube_with(xstrdup(stream->path), "limit", limit), "continue", token),
               PAGE_TIMEOUT, on_page);
}

static void on_page(const KubeReply *reply, void *userdata)
{
    KubeStream *stream = userdata;
    CLEANUP(cJSON_Delete) cJSON *envelope = NULL;
    if (reply->problem || splitter_finish(&stream->splitter, &envelope, &stream->failure) < 0) {
        finish(stream, reply);
        return;
    }
    const char *token = stream->request.at_most > 0 ? NULL : json_string(envelope, "metadata.continue");
    if (!is_empty(token) && ++stream->pages < PAGES_MAX) {
        request_page(stream, token);
        return;
    }
    if (!is_empty(token))
        error_fill(&stream->failure, -E2BIG, "the list has more than %d pages", PAGES_MAX);
    finish(stream, &(KubeReply){.status = reply->status, .body = envelope});
}

KubeStream *kube_list(Kube *kube, const KubeStreamRequest *request)
{
    static const char *const ARRAYS[] = {"rows", "items", NULL};
    KubeStream *stream = stream_new(kube, request, ARRAYS);
    request_page(stream, NULL);
    return stream;
}

bool kube_list_has_more(const KubeReply *reply)
{
    return !reply->problem && !is_empty(json_string(reply->body, "metadata.continue"));
}

static void on_watch_end(const KubeReply *reply, void *userdata)
{
    finish(userdata, reply);
}

KubeStream *kube_watch(Kube *kube, const KubeStreamRequest *request, const char *version)
{
    KubeStream *stream = stream_new(kube, request, NULL);
    Usec length = jittered(WATCH_LENGTH);
    char seconds[16];
    snprintf(seconds, sizeof(seconds), "%d", (int)(length / SECONDS));
    char *path = kube_with(kube_with(xstrdup(stream->path), "watch", "1"), "timeoutSeconds", seconds);
    start_call(stream, kube_with(path, "resourceVersion", version), length + WATCH_OVERTIME, on_watch_end);
    return stream;
}
