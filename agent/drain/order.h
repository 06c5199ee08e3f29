/* The order of a drain's evictions, in which the scheduler has answered before any harm is done. No I/O. */
#pragma once

#include "drain/worklist.h"

/* Has those pods wait for their turn that wait for nothing else. */
void order_pods(Worklist *worklist, Usec cluster_now);
/* Whether the pod is the last on this node that serves this webhook, or any. */
bool order_is_last_backend_of(const Worklist *worklist, const Resident *resident, const Webhook *webhook);
bool order_is_last_backend(const Worklist *worklist, const Resident *resident);
