/* Lists and watches, handed over one object at a time. */
#pragma once

#include "kube/client.h"

typedef struct KubeStream KubeStream;

/* `event` is ADDED, MODIFIED or DELETED; a list's items are all ADDED. False fails the stream. This runs
 * inside libcurl: it may start requests, which wait for the loop, but must not cancel one. */
typedef bool KubeObjectFn(const char *event, const cJSON *object, void *userdata);

typedef struct KubeStreamRequest {
    const char *path; /* Of a collection, with its selectors. */
    KubeView view;
    KubeObjectFn *on_object;
    /* The stream is gone by then. After a whole list, the body holds its metadata. */
    KubeReplyFn *on_done;
    void *userdata;
    int at_most; /* Above 0, a list ends after so many objects, and kube_list_has_more tells. */
} KubeStreamRequest;

/* A consistent list, page by page. */
KubeStream *kube_list(Kube *kube, const KubeStreamRequest *request);
/* For the reply that ends a list. */
bool kube_list_has_more(const KubeReply *reply);
/* Watches for some minutes, from `version`. With "0", the state comes first. Only informer.c calls this. */
KubeStream *kube_watch(Kube *kube, const KubeStreamRequest *request, const char *version);
/* No callback follows. Accepts NULL. */
void kube_stream_cancel(KubeStream *stream);
