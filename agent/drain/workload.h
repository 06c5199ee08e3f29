/* A workload with a pod on this node, and its replicas elsewhere. No I/O. */
#pragma once

#include "kube/pod.h"
#include "kube/selector.h"
#include "records/digests.h"

/* On a pod template. It is what `kubectl rollout restart` sets. */
#define KEY_RESTARTED_AT "kubectl.kubernetes.io/restartedAt"

/* Zeroed until it has been read, and for a controller of another kind. */
typedef struct WorkloadSpec {
    bool known;
    int replicas;
    bool surges;     /* A rollout would make a new pod Ready before it removes an old one. */
    bool names_node; /* Its pods get their node without the scheduler. */
    bool ordered;    /* It makes no pod while one before it is not Ready. */
    int first_ordinal;
    Usec restarted_at;
    Usec cannot_create_since;
} WorkloadSpec;

/* What tells a pod that is starting from one that is broken. */
typedef struct Start {
    bool failing;
    Usec created, unready_since;
} Start;

/* A pod on another node, or on none. */
typedef struct Replica {
    Id uid;
    char *name;
    char *node; /* NULL if it has none. */
    bool ready;
    bool listed;
    Start start;
    Usec deletion_time;
    bool pinned;    /* It has no node, and names this one. */
    StrList claims; /* Only of one that is not Ready. */
} Replica;

/* What is to be expected of a replica that is not on this node, or that has yet to be made. */
typedef enum Prospect {
    PROSPECT_READY, /* And it stays. */
    PROSPECT_COMING,
    PROSPECT_STUCK, /* It has had its time, and the workload needs its pods on this node. */
    PROSPECT_NONE,  /* No wait would bring it. */
    PROSPECT_COUNT,
} Prospect;

/* As last judged. */
typedef struct Outlook {
    bool known;
    int elsewhere[PROSPECT_COUNT];
    /* Of the pods on this node. */
    int untouched; /* They are Ready, and no eviction has been sent for them. */
    int movable;   /* Those of them that can run elsewhere. */
    int refused;   /* The other Ready ones. Their eviction may have landed all the same. */
    int moving;    /* They are not Ready, and are going to start elsewhere. */
} Outlook;

typedef struct Workload {
    WorkloadKind kind;
    char *kind_name, *name;
    WorkloadSpec spec;
    Selector selector;

    bool guarded; /* The drain needs its replicas. */
    bool replicas_known;
    Replica *replicas;
    size_t count;

    struct Resident *own; /* The first of its pods on this node, as last judged. */
    Outlook outlook;
    char *why_stuck;

    int most_seen, most_pinned; /* Of its pods, at one time. */
    int missing;                /* Pods that its controller has yet to make. */
    /* In the API server's time. */
    Usec followed_since, missing_since;
    Usec room_awaited_at; /* When a replica last waited for another node to come back. */
    bool has_no_other_node;
    bool surge_given_up;
} Workload;

static inline Start start_of(const Pod *pod)
{
    return (Start){pod->failing, pod->creation_time, pod->unready_since};
}

/* `pinned` is left to the caller. */
Replica replica_of(const Pod *pod);
Replica replica_copy(const Replica *replica);
void replica_clear(Replica *replica);

WorkloadSpec workload_decode(const cJSON *json);
/* Takes what `replica` owns. */
void workload_put_replica(Workload *workload, Replica replica);
void workload_remove_replica(Workload *workload, const char *uid);
/* Replicas that are not put between these two are gone. */
void workload_begin_list(Workload *workload);
void workload_end_list(Workload *workload);
void workload_free(Workload *workload);

/* How many pods it should have. Where no spec says so, the most that have been seen. */
static inline int workload_size(const Workload *workload)
{
    return workload->spec.known ? workload->spec.replicas : workload->most_seen;
}

/* Stands for the pod and for its replacements. */
Digest workload_digest(const Workload *workload, const char *namespace, const char *pod_name);
