/* The operator's hooks: an HTTP call or a host command. */
#pragma once

#include "probes/probe.h"

/* `probe->index` is the HookKind. */
Question probe_hook;
