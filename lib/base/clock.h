/* This machine's clocks, and jitter. */
#pragma once

#include "base/usec.h"

Usec clock_monotonic(void);
Usec clock_realtime(void);

/* Between half of `delay` and all of it. */
Usec jittered(Usec delay);
