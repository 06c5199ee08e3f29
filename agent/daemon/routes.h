/* /metrics, /healthz and /readyz. */
#pragma once

#include "daemon/state.h"

extern const HttpRoute ROUTES[];
