/* A Deployment or StatefulSet with a pod on this node, and whether another replica is coming. No I/O. */
#pragma once

#include "cycle/clock.h"
#include "cycle/drain_report.h"
#include "kube/pod.h"
#include "kube/selector.h"
#include "records/record.h"

/* On a pod template. It is what `kubectl rollout restart` sets. */
#define KEY_RESTARTED_AT "kubectl.kubernetes.io/restartedAt"

typedef struct WorkloadSpec {
    int replicas; /* 0 until it has been read. */
    bool surges;  /* A rollout would make a new pod Ready before it removes an old one. */
    Usec restarted_at;
} WorkloadSpec;

/* What tells a pod that is starting from one that is broken. */
typedef struct Start {
    bool failing;
    Usec created, unready_since;
} Start;

/* A pod on another node, or on none. */
typedef struct Replica {
    Id uid;
    char *node;
    bool ready, unschedulable;
    bool late; /* It came after the first list, so this drain has caused it. */
    bool listed;
    Start start;
    Usec deletion_time;
} Replica;

/* The workload's pods on this node. */
typedef struct OwnReplicas {
    int staying;
    int untouched; /* Of those, the Ready ones for which no eviction has been sent. */
    int refused;   /* And the other Ready ones. Their eviction may have landed all the same. */
    bool leaving;  /* One is going, and will be made anew. */
} OwnReplicas;

typedef struct Workload {
    WorkloadKind kind;
    char *name;
    WorkloadSpec spec;
    Selector selector;

    bool guarded; /* The drain needs its replicas. */
    bool replicas_known;
    Replica *replicas;
    size_t count;
    OwnReplicas own;

    Stopwatch waited, doubted;
    bool listed_again; /* At the end of the doubt. */
    bool given_up;     /* It is waited for no longer. */
} Workload;

/* From best to worst. */
typedef enum Outlook {
    OUTLOOK_SAFE,     /* A replica on another node is Ready, and stays. */
    OUTLOOK_COMING,   /* One is on its way. */
    OUTLOOK_DOUBTFUL, /* One may be, if a controller or the scheduler has yet to act. */
    OUTLOOK_HOPELESS,
} Outlook;

static inline Start start_of(const Pod *pod)
{
    return (Start){pod->failing, pod->creation_time, pod->unready_since};
}

/* From when a pod that is not Ready counts as broken. */
Usec start_has_failed_at(Start start, Usec timeout, const DrainTerms *terms);

WorkloadSpec workload_decode(const cJSON *json);
void workload_saw_replica(Workload *workload, const Pod *pod, bool gone);
/* Replicas that are not seen between these two are gone. */
void workload_begin_list(Workload *workload);
void workload_end_list(Workload *workload);
/* A node is back, so the scheduler may yet place the replicas seen so far, and those of the next list. */
void workload_expect_room(Workload *workload);
void workload_free(Workload *workload);

/* For a workload that should have `wanted` pods, each of which may take `timeout` to start. Lowers
 * *changes_at to when time alone changes the answer. Times are the API server's. */
Outlook workload_outlook(const Workload *workload, int wanted, Usec timeout, const DrainTerms *terms,
                         Usec now, Usec *changes_at);

static inline const char *workload_kind_name(const Workload *workload)
{
    return workload->kind == WORKLOAD_DEPLOYMENT ? "Deployment" : "StatefulSet";
}
