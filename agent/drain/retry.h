/* When a drain repeats a request that has failed. */
#pragma once

#include "base/loop.h"
#include "drain/limits.h"
#include "kube/client.h"

static inline Usec retry_time(int failures, const KubeReply *reply)
{
    return clock_monotonic() +
           usec_max(reply->retry_after, jittered(usec_doubled(ASK_AGAIN_FIRST, failures, ASK_AGAIN_MOST)));
}
