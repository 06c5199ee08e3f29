/* The parts of a Pod that a drain and a check of health look at. No I/O. */
#pragma once

#include "base/json.h"
#include "base/usec.h"

typedef enum WorkloadKind {
    WORKLOAD_NONE,
    WORKLOAD_DEPLOYMENT,
    WORKLOAD_STATEFULSET,
} WorkloadKind;

/* Its strings point into the JSON that it was read from. */
typedef struct Pod {
    const char *namespace, *name, *uid;
    const char *controller_uid; /* NULL for a bare pod. */
    const char *controller_kind, *controller;
    const char *daemonset; /* The controller's name, if it is a DaemonSet. */
    const cJSON *labels;   /* NULL if it has none. */
    const cJSON *finalizers;
    WorkloadKind workload_kind;
    char workload[256]; /* The name of its Deployment or StatefulSet. */
    bool mirror;
    Usec creation_time;
    Usec deletion_time; /* The end of its grace period, or 0. */

    /* These are false or empty when only metadata was asked for. */
    bool pending, finished, ready, restarts_always;
    bool unschedulable; /* The scheduler has tried, and found no node. */
    bool failing;       /* A container keeps crashing, or cannot be started. */
    Usec unready_since; /* Until its kubelet has reported, since it got its node. */
    const cJSON *volumes;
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
