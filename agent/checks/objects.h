/* The rows of --health-check. */
#pragma once

#include "probes/probe.h"

/* Lists the objects that are not healthy. The detail names the resources that are installed. It says no if
 * one that is may not be read. */
Question probe_objects;
