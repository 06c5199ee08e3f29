/* One object, as its watch and the replies to reads and patches show it, with nothing older than what has
 * been shown already. */
#pragma once

#include "kube/client.h"

typedef struct KubeTracker KubeTracker;

typedef struct KubeTrackerRequest {
    const char *collection; /* Its path. */
    const char *name;
    KubeView view; /* Of the watch. Replies hold the whole object. */
    /* NULL says that it is gone. False rejects it as unreadable. May run inside libcurl. */
    bool (*on_object)(const cJSON *object, void *userdata);
    /* The watch cannot be kept up, and will be tried again. NULL says that it delivers. */
    void (*on_watch_state)(const char *problem, void *userdata);
    /* Changes may have been missed, and only a read can tell. Optional. */
    void (*on_doubt)(void *userdata);
    /* Ends a read or a patch, after on_object. The status is 404 only if the object is gone: any other 404
     * arrives with status 0, as a passing fault. */
    KubeReplyFn *on_reply;
    void *userdata;
} KubeTrackerRequest;

KubeTracker *kube_tracker_new(Kube *kube, const KubeTrackerRequest *request);
void kube_tracker_free(KubeTracker *tracker);

/* Starts or stops the watch. */
void kube_tracker_follow(KubeTracker *tracker, bool follow);
/* Has the watch show the object only while its labels match, and so not its deletion. NULL ends that. */
void kube_tracker_filter(KubeTracker *tracker, const char *label_selector);
/* One of these at a time. `subresource` is "" or as in "/status". */
void kube_tracker_read(KubeTracker *tracker);
void kube_tracker_patch(KubeTracker *tracker, const char *subresource, const char *type, const char *body);
