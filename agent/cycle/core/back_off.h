/* How long a node waits after cycles that ended without a reboot. */
#pragma once

#include "options/settings.h"
#include "records/history.h"

Usec back_off_after_failures(const Settings *settings, int failures);
Usec back_off_after_cancellations(int cancellations);
/* The longest that the counts in `history` can have led to. */
Usec back_off_longest(const Settings *settings, const History *history);
