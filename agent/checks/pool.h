/* The agent's own DaemonSet: how many nodes it has, and whether another pool has an agent on this one. */
#pragma once

#include "probes/probe.h"

Question probe_pool;
