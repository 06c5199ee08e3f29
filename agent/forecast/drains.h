/* Every node's drain, worked out at once from one pass over the cluster, by the rules that the agents follow.
 */
#pragma once

#include "forecast/occupancy.h"

typedef struct KnownReplica KnownReplica;

typedef struct Drains {
    Forecast *forecast;
    Index turns; /* By their pods' namespaces, labels, workloads and claims. */
    KnownReplica *replicas;
    size_t replica_count;
    Index workloads;      /* Their replicas. */
    bool has_replicasets; /* That no Deployment owns. */
    Occupancy occupancy;
} Drains;

/* Call these in this order. */
Drains drains_begin(Forecast *forecast);
void drains_add_node(Drains *drains, const cJSON *json);
void drains_add_volume(Drains *drains, const cJSON *json);
[[nodiscard]] bool drains_add_pod(Drains *drains, const cJSON *json);
/* `exists` says whether a DaemonSet does. */
void drains_end_pods(Drains *drains, bool (*exists)(const char *namespace, const char *name, void *userdata),
                     void *userdata);
[[nodiscard]] bool drains_add_budget(Drains *drains, const cJSON *json);
void drains_add_workload(Drains *drains, WorkloadKind kind, const cJSON *json);
void drains_add_claim(Drains *drains, const cJSON *json);
/* Gives each turn its pods, and the obstacles of its drain. */
void drains_judge(Drains *drains);
void drains_clear(Drains *drains);
