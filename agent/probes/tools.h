/* Finding the nodes that other tools are at work on, by the signs that this agent's Node does not show. */
#pragma once

#include "probes/probe.h"

/* Says no if this node is one of them. */
Question probe_other_tools;
