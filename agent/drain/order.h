/* The order of a drain's evictions, in which the scheduler has answered before any harm is done. No I/O. */
#pragma once

#include "drain/plan.h"

/* Has those pods wait for their turn that wait for nothing else. */
void order_pods(DrainPlan *plan, Usec cluster_now);
/* A webhook whose last backend on this node the pod is, or NULL. */
const Webhook *order_webhook_of(const DrainPlan *plan, const PlannedPod *planned);
