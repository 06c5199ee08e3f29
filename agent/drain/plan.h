/* Which pods a drain removes, and how far it has got. No I/O. It skips what `kubectl drain --force
 * --ignore-daemonsets --delete-emptydir-data` skips. */
#pragma once

#include "cycle/cycle.h"
#include "kube/pod.h"

#define PLAN_PODS_MAX 10000

typedef enum PodState {
    POD_UNSURE, /* It stays if its DaemonSet exists. */
    POD_DUE,
    POD_EVICTED,
    POD_STAYS,
} PodState;

typedef struct PlannedPod {
    char *namespace, *name, *daemonset;
    Id uid;
    PodState state;
    bool late;      /* It came after the first list. */
    bool in_flight; /* A request about it is. */
    unsigned listed_in;
    Usec deletion_time; /* The cluster's. */
    Usec retry_at, evicted_at;
    int refusals;
    char *refusal;
} PlannedPod;

/* An owner whose pods have come since the first list. */
typedef struct LateOwner {
    char *key;
    int arrivals;
    Usec first_at;
} LateOwner;

typedef struct Plan {
    const Settings *settings;
    Id own_pod_uid;
    PlannedPod *pods;
    size_t count;
    StrMap daemonsets; /* From "namespace/name" to "exists" or NULL. */
    LateOwner *late_owners;
    size_t late_owner_count;
    unsigned list_number;
    bool listed, listing;
    int progress;
    Id culprit; /* The pod that the report names, for as long as it holds the drain up. */
} Plan;

void plan_clear(Plan *plan);

/* Pods that are not seen between these two are gone. */
void plan_begin_list(Plan *plan);
void plan_end_list(Plan *plan);
/* False past PLAN_PODS_MAX. */
[[nodiscard]] bool plan_saw_pod(Plan *plan, const Pod *pod, Usec now);
void plan_pod_gone(Plan *plan, const char *uid);
PlannedPod *plan_find(const Plan *plan, const char *uid);

/* The next pod to evict or whose DaemonSet to look up, or NULL. Lowers *wake_at to when there may be one. */
PlannedPod *plan_next(Plan *plan, Instant now, bool evicting, Usec *wake_at);
void plan_saw_daemonset(Plan *plan, const PlannedPod *planned, bool exists);
void plan_evicted(Plan *plan, PlannedPod *planned, Usec now);
void plan_refused(PlannedPod *planned, const char *cause, Usec retry_at);

/* Whether every pod's fate is known. */
bool plan_is_sure(const Plan *plan);
/* Lowers *wake_at to when time alone changes the report. */
DrainReport plan_report(Plan *plan, Instant now, Usec *wake_at);
/* Says which pods are left to evict. */
void plan_describe(const Plan *plan, Usec cluster_now, char *line, size_t size);
