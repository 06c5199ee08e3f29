/* The parts of a Pod that a drain and a check of health look at. No I/O. */
#pragma once

#include "base/json.h"
#include "base/usec.h"

/* A workload is the pods of one controller, or of the ReplicaSets of one Deployment. */
typedef enum WorkloadKind {
    WORKLOAD_NONE, /* It has no controller, or belongs to its node. */
    WORKLOAD_DEPLOYMENT,
    WORKLOAD_STATEFULSET,
    WORKLOAD_REPLICASET, /* One that no Deployment owns. */
    WORKLOAD_OTHER,
} WorkloadKind;

/* Its strings point into the JSON that it was read from. */
typedef struct Pod {
    const char *namespace, *name, *uid, *version;
    const char *controller_uid; /* NULL for a bare pod. */
    bool has_operator;          /* Its controller is not built into Kubernetes. */
    const char *daemonset;      /* The controller's name, if it is a DaemonSet. */
    const cJSON *labels;        /* NULL if it has none. */
    const cJSON *finalizers;
    WorkloadKind workload_kind;
    const char *workload_kind_name;
    char workload[256];
    bool mirror;
    Usec creation_time;
    Usec deletion_time; /* The end of its grace period, or 0. */

    /* These are false or empty when only metadata was asked for. */
    bool pending, finished, ready, restarts_always;
    bool unschedulable; /* The scheduler has tried, and found no node. */
    bool failing;       /* A container keeps crashing, or cannot be started. */
    Usec unready_since; /* Since it got its node at the earliest, whatever its kubelet's clock says. */
    const cJSON *spec;
    const char *node;
    const char *container_id; /* Of the first container. */
    Usec container_started;   /* 0 unless it runs. */
    int restarts;             /* Of all its containers. */
    const char *revision;     /* Of its controller's template. Failing that, its first image. */
    const char *pinned_to;    /* The node that its affinity names, as a DaemonSet's does, or NULL. */
    Usec start_allowance;     /* How long its probes say that it may take to start. */
} Pod;

/* False if it is no Pod. */
[[nodiscard]] bool pod_decode(const cJSON *json, Pod *ret);
bool pod_is_of_daemonset(const Pod *pod, const char *namespace, const char *name);
/* The names of its PersistentVolumeClaims. The caller owns them. */
StrList pod_claims(const Pod *pod);
