/* Keeps up with a collection: lists it, watches it from there, and starts again when that fails. */
#pragma once

#include "kube/stream.h"

typedef struct KubeInformer KubeInformer;

typedef enum KubeBreak {
    KUBE_LIST_FAILED,
    KUBE_WATCH_FAILED,
    KUBE_WATCH_CUT, /* After it had lasted, as load balancers do. It is resumed, so nothing is missed. */
} KubeBreak;

/* Only on_listed and on_break may free the informer. */
typedef struct KubeInformerRequest {
    const char *path; /* With its selectors. */
    KubeView view;    /* KUBE_WHOLE or KUBE_METADATA. */
    /* Every object is about to be shown anew. Optional. */
    void (*on_begin)(void *userdata);
    KubeObjectFn *on_object;
    /* What has not been shown since on_begin is gone. */
    void (*on_listed)(void *userdata);
    /* The informer will try again. */
    void (*on_break)(KubeBreak kind, const KubeReply *reply, void *userdata);
    void *userdata;

    bool unwatched; /* It only lists, until kube_informer_watch. */
    /* Each watch starts from the server's cache, which cannot expire and saves the list. But the cache may
     * lag, and a deletion between two watches is missed. */
    bool from_cache;
    Usec retry_most; /* The longest pause after a failure. 0: the usual one. */
} KubeInformerRequest;

KubeInformer *kube_informer_new(Kube *kube, const KubeInformerRequest *request);
/* Accepts NULL. */
void kube_informer_free(KubeInformer *informer);

void kube_informer_watch(KubeInformer *informer);
/* Starts a list that is newer than this call, as soon as no other runs. The watch goes on meanwhile. */
void kube_informer_list_again(KubeInformer *informer);
