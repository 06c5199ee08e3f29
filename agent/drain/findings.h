/* What a survey of a namespace finds, as it goes into the plan. No I/O. */
#pragma once

#include "drain/plan.h"

/* Budgets and replicas that are not seen between these two are gone. The end gets the `arrivals` of the
 * start. */
void findings_begin(Namespace *namespace, Usec cluster_now);
void findings_end(DrainPlan *plan, Namespace *namespace, unsigned arrivals);

/* `selector` is NULL for a budget that is gone. */
void findings_add_budget(DrainPlan *plan, Namespace *namespace, const Budget *budget,
                         const Selector *selector);
void findings_add_workload(const DrainPlan *plan, Namespace *namespace, WorkloadKind kind, const cJSON *json);
void findings_add_claim(const DrainPlan *plan, Namespace *namespace, const cJSON *json);
void findings_add_replica(const DrainPlan *plan, Namespace *namespace, const Pod *pod, bool gone);

/* Selectors that together match the replicas of every guarded workload, and as few of them as can be. An
 * empty one matches every pod. The caller owns the list. */
StrList findings_replica_selectors(const Namespace *namespace);
