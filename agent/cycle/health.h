/* What the stages and chores that judge a node's health share. */
#pragma once

#include "cycle/stage.h"

/* Starts the verdict on the current cycle in `patch`, or starts its clock anew. */
Health *begin_health(NodePatch *patch, const Facts *facts);
/* How long until `timeout`, which may be NEVER, or the TTL ends the wait for a verdict. */
Usec health_time_left(const Facts *facts, Usec timeout);
/* Whether the TTL had passed before that wait began. */
bool came_back_late(const Health *health);

/* Counts this node in the lock, and then stores its failure. In that order no crash loses the count. With
 * `gives_up`, the slot goes too, and the cycle record stops counting toward the concurrency. */
Result fail_health(const Facts *facts, const Settings *settings, const char *cause, bool gives_up);

/* What a list of the pods shows to be wrong with the node. */
typedef struct Examination {
    char cause[400]; /* Empty if nothing is. */
    StrMap pods;     /* Those of the verdict that are not Ready again. */
} Examination;

/* DONE if the node is healthy, by a list from `since` or later. Otherwise it polls. `*absence` is its own. */
Result examine(const Facts *facts, const Settings *settings, LocalTime since, Stopwatch *absence,
               Examination *ret);
void examination_clear(Examination *examination);

/* Has `status` tell of a failure that the node has not recovered from. */
void add_health_to_status(const Facts *facts, Status *status);
