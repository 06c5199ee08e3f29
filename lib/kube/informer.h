/* The metadata of a collection, kept current by a list and then a watch. */
#pragma once

#include "kube/client.h"

typedef struct KubeInformer KubeInformer;

/* No callback may free the informer. */
typedef struct KubeInformerRequest {
    const char *path; /* With its selectors. */
    /* Around each list. What a complete one did not show is gone. */
    void (*on_list)(bool complete, void *userdata);
    /* False rejects it as unreadable. */
    bool (*on_object)(const cJSON *object, bool gone, void *userdata);
    /* A list or a watch has failed, and will be tried again. NULL says that a list has succeeded. */
    void (*on_state)(const char *problem, void *userdata);
    void *userdata;
} KubeInformerRequest;

KubeInformer *kube_informer_new(Kube *kube, const KubeInformerRequest *request);
/* Accepts NULL. */
void kube_informer_free(KubeInformer *informer);
