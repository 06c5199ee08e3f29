/* Whether a workload can spare its pod on this node now: P8. No I/O. */
#pragma once

#include "drain/plan.h"

/* Whether the pod is moved by restarting its Deployment. */
bool sparing_surges(const DrainPlan *plan, const PlannedPod *planned);
/* Whether the pod's fate depends on its replicas elsewhere. */
bool sparing_needs_replicas(const DrainPlan *plan, const PlannedPod *planned);
/* For such a pod, once they are known. It also sets the pod's group, and lowers *changes_at to when time
 * alone changes the answer. Times are the API server's. */
Wait sparing_judge(DrainPlan *plan, PlannedPod *planned, Usec now, Usec *changes_at);
