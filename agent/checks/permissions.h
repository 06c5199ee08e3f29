/* Whether the agent's service account may do what it has to. */
#pragma once

#include "probes/probe.h"

/* The first leaves out what Roles grant, since each namespace takes another request. */
Question probe_cluster_permissions, probe_all_permissions;
