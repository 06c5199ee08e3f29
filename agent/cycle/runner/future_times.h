/* A stored time that lies in the future counts as the moment at which this agent first saw it. It is
 * corrected in the copy at hand, so that nothing else has to know. */
#pragma once

#include "options/settings.h"
#include "records/lock.h"
#include "records/node.h"

#define FUTURE_TIMES_KEPT 64

/* Starts zeroed. */
typedef struct FutureTimes {
    struct {
        Usec stored, first_seen;
    } times[FUTURE_TIMES_KEPT];
    size_t count; /* Of all that there have been. The oldest make room. */
} FutureTimes;

/* `now` is the API server's time. Correcting twice changes nothing more. */
void future_times_correct_node(FutureTimes *future, const Settings *settings, Node *node, Usec now);
void future_times_correct_lock(FutureTimes *future, Lock *lock, Usec now);
