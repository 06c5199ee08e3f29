/* The fleet as JSON, which may only gain fields. */
#pragma once

#include "base/text.h"
#include "cli/verbs/status/fleet.h"

/* Ages are counted up to `now`. */
void fleet_write_json(const Fleet *fleet, const Overview *overview, Usec now, Buffer *out);
