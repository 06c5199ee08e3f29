/* What a survey of a namespace finds, as it goes into the worklist. No I/O. */
#pragma once

#include "drain/worklist.h"

/* Budgets and replicas that are not seen between these two are gone. The end gets the `arrivals` of the
 * start. */
void findings_begin(Namespace *namespace, Usec cluster_now);
void findings_end(Worklist *worklist, Namespace *namespace, unsigned arrivals);

/* `selector` is NULL for a budget that is gone. */
void findings_add_budget(Worklist *worklist, Namespace *namespace, const Budget *budget,
                         const Selector *selector);
void findings_add_workload(const Worklist *worklist, Namespace *namespace, WorkloadKind kind,
                           const cJSON *json);
void findings_add_claim(const Worklist *worklist, Namespace *namespace, const cJSON *json);
void findings_add_replica(const Worklist *worklist, Namespace *namespace, const Pod *pod, bool gone);

/* Selectors that together match the replicas of every guarded workload, and as few of them as can be. An
 * empty one matches every pod. The caller owns the list. */
StrList findings_replica_selectors(const Namespace *namespace);
