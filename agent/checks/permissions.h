/* Whether the agent's service account may do what it has to. */
#pragma once

#include "checks/probe.h"

/* Those that a cycle needs after the cordon, those without which none can finish, and all of them. */
Question probe_permissions, probe_roles, probe_all_permissions;
