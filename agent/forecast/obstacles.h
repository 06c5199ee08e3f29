/* Which nodes need a reboot, and what stands between each and its turn. */
#pragma once

#include "forecast/forecast.h"

/* With `all`, every selected node that has an agent does. */
void find_needed(Forecast *forecast, bool all);
/* After the drains, which find the blocking pods. */
void find_obstacles(Forecast *forecast);
