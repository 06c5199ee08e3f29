/* Which pods a drain removes, and how far it has got. No I/O. It skips what `kubectl drain --force
 * --ignore-daemonsets --delete-emptydir-data` skips. */
#pragma once

#include "cycle/cycle.h"
#include "kube/pod.h"

#define PLAN_PODS_MAX 10000

typedef enum ResidentState {
    RESIDENT_UNSURE, /* It stays if its DaemonSet exists. */
    RESIDENT_DUE,
    RESIDENT_EVICTED,
    RESIDENT_STAYS,
} ResidentState;

typedef struct Resident {
    char *space, *name, *daemonset;
    Id uid;
    ResidentState state;
    bool late;      /* It came after the first list. */
    bool in_flight; /* A request about it is. */
    unsigned listed_in;
    Usec deletion_time; /* The cluster's. */
    Usec retry_at, evicted_at;
    int refusals;
    char *refusal;
} Resident;

/* An owner whose pods have come since the first list. */
typedef struct LateOwner {
    char *key;
    int arrivals;
    Usec first_at;
} LateOwner;

typedef struct Plan {
    const Settings *settings;
    Id own_pod_uid;
    Resident *residents;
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
Resident *plan_find(const Plan *plan, const char *uid);

/* The next pod to evict or whose DaemonSet to look up, or NULL. Lowers *wake_at to when there may be one. */
Resident *plan_next(Plan *plan, Instant now, bool evicting, Usec *wake_at);
void plan_saw_daemonset(Plan *plan, const Resident *resident, bool exists);
void plan_evicted(Plan *plan, Resident *resident, Usec now);
void plan_refused(Resident *resident, const char *cause, Usec retry_at);

/* Whether every pod's fate is known. */
bool plan_is_sure(const Plan *plan);
/* Lowers *wake_at to when time alone changes the report. */
DrainReport plan_report(Plan *plan, Instant now, Usec *wake_at);
/* Says which pods are left to evict. */
void plan_describe(const Plan *plan, Usec cluster_now, char *line, size_t size);
