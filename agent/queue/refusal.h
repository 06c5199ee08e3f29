/* The queue's rights are optional: without them a node takes its slot unasked. */
#pragma once

#include "cycle/stage.h"

/* Starts zeroed. */
typedef struct Refusal {
    int failures;
    LocalTime last_try;
    bool told;
} Refusal;

/* Takes the result of a chore. If that is a write which stays refused, it is tried ever more seldom, and the
 * node leaves the queue meanwhile. */
Result unless_refused(const Facts *facts, const StageState *state, Refusal *refusal, Result result);
