/* Requests to the Kubernetes API server. */
#pragma once

#include "base/json.h"
#include "http/client.h"

#define KUBE_ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"
/* etcd stores no object over 1.5 MiB, and JSON takes about twice as much. */
#define KUBE_OBJECT_SIZE_MAX ((size_t)4 * 1024 * 1024)
#define KUBE_MERGE_PATCH "application/merge-patch+json"
#define KUBE_STRATEGIC_PATCH "application/strategic-merge-patch+json"

typedef struct Kube Kube;
typedef struct KubeCall KubeCall;

/* How much of an object to ask for. */
typedef enum KubeView {
    KUBE_WHOLE,
    KUBE_METADATA, /* Of one object, or in a watch. */
    KUBE_METADATA_LIST,
    KUBE_TABLE,
} KubeView;

typedef enum KubeFault {
    KUBE_FAULT_TRANSPORT,
    KUBE_FAULT_THROTTLED,
    KUBE_FAULT_SERVER,
    KUBE_FAULT_DENIED,
    KUBE_FAULT_CONFLICT,
    KUBE_FAULT_COUNT,
} KubeFault;

/* Lives only during the callback. */
typedef struct KubeReply {
    long status;         /* 0 when no usable reply came. */
    const cJSON *body;   /* The object, or the Status of a failure, or NULL. */
    const char *problem; /* NULL on success. */
    Usec retry_after;
} KubeReply;

typedef void KubeReplyFn(const KubeReply *reply, void *userdata);

typedef struct KubeRequest {
    const char *path; /* With its query. */
    const char *body; /* Makes it a POST, or with `patch_type` a PATCH. */
    const char *patch_type;
    KubeView view;
    Usec timeout;                                                      /* 0: the usual one. */
    bool (*on_data)(const char *bytes, size_t length, void *userdata); /* As in HttpRequest. */
    KubeReplyFn *on_done;
    void *userdata;
    bool deletes; /* Makes it a DELETE, with the body as its options. */
    bool watches;
} KubeRequest;

/* By the pod's service account. Its token and CA are read anew each time, since both rotate. */
[[nodiscard]] int kube_new_in_cluster(HttpClient *http, Kube **ret, Error *err);
/* Through a proxy that authenticates. */
Kube *kube_new_on_socket(HttpClient *http, const char *socket_path);
/* Gives every request but a watch this long, in place of its own time. */
void kube_set_timeout(Kube *kube, Usec timeout);
/* Its calls must have ended. */
void kube_free(Kube *kube);
DEFINE_CLEANUP(Kube, kube_free)

/* While the server has asked for a pause, the request waits for its end. */
KubeCall *kube_start(Kube *kube, const KubeRequest *request);
/* No callback follows. Accepts NULL. */
void kube_cancel(KubeCall *call);

/* The API server's time: this machine's, corrected as far as Date headers have proved it wrong. */
Usec kube_now(const Kube *kube);
uint64_t kube_fault_count(const Kube *kube, KubeFault fault);
/* The message of the cause `type` in a Status, or NULL. */
const char *kube_cause(const KubeReply *reply, const char *type);
/* Whether the API server itself says that this object does not exist. `resource` is as in a path: "pods".
 * A 404 from a proxy, or about another object, proves nothing. */
bool kube_is_not_found(const KubeReply *reply, const char *resource, const char *name);
/* From ROTA_POD_UID, or else the pod that the token is bound to, or NULL. The caller frees it. */
char *kube_own_pod_uid(void);
