/* Which replicas of a workload are coming, and which no wait would bring. No I/O. */
#pragma once

#include "drain/worklist.h"

Usec replica_timeout(const Settings *settings);

/* Fills in the outlook of the pod's workload. A surge wants one pod more. It holds only once INQUIRY_NODES
 * has covered the pod, unless it is plain. Lowers *changes_at to when time alone changes it. Times are the
 * API server's. */
void outlook_update(Worklist *worklist, const Resident *resident, bool surge, Usec now, Usec *changes_at);
/* Whether every other replica is Ready, and on another node. */
bool outlook_is_plain(const Workload *workload);
/* Whether the pod, which is not Ready, has had its time to start. Only INQUIRY_NODES tells if it was so
 * before the rollout. */
bool outlook_pod_looks_broken(const Worklist *worklist, const Resident *resident, Usec now);
bool outlook_pod_was_broken(const Worklist *worklist, const Resident *resident, Usec now);
