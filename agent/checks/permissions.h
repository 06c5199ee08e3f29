/* Whether the agent's service account may do what it has to. */
#pragma once

#include "checks/probe.h"

/* The permissions without which no cycle can finish. */
Question probe_roles;
