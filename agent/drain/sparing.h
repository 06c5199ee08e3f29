/* Whether a workload can spare its pod on this node now: P8. No I/O. */
#pragma once

#include "drain/worklist.h"

/* Whether the pod is moved by restarting its Deployment. */
bool sparing_surges(const Worklist *worklist, const Resident *resident);
/* Whether the pod's fate depends on its replicas elsewhere. */
bool sparing_needs_replicas(const Worklist *worklist, const Resident *resident);
/* For such a pod, once they are known. It also sets the pod's group, and lowers *changes_at to when time
 * alone changes the answer. Times are the API server's. */
Wait sparing_judge(Worklist *worklist, Resident *resident, Usec now, Usec *changes_at);
