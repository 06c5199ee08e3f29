/* How long a node's turn will take, going by past cycles. */
#pragma once

#include "forecast/forecast.h"

typedef struct Durations {
    Usec drain; /* From the slot to the reboot request. */
    Usec boot;  /* From there to the uncordon, with an install. */
    Usec cooling;
} Durations;

/* Those of each of the forecast's turns: the medians of the node's own cycles, or else of its pool's, or else
 * of all. A canary's soak is not in them. The caller frees the array. */
Durations *estimate_durations(Forecast *forecast);
