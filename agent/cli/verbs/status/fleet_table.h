/* The fleet for a terminal. */
#pragma once

#include "base/text.h"
#include "cli/verbs/status/fleet.h"

/* Ages are counted up to `now`. A `width` or `height` of 0 is no limit. Nodes that do not fit are the idle
 * ones first. */
void fleet_write_table(const Fleet *fleet, const Overview *overview, Usec now, int width, int height,
                       Buffer *out);
