/* Questions about the node's pods, other than the drain's. */
#pragma once

#include "probes/probe.h"

Question probe_blocking_pods;
