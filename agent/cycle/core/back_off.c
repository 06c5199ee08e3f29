#include "cycle/core/back_off.h"

#include "cycle/core/limits.h"

Usec back_off_after_failures(const Settings *settings, int failures)
{
    Usec first = usec_max(BACK_OFF_FIRST, settings->period);
    return usec_doubled(first, failures > 0 ? failures - 1 : 0, usec_max(first, BACK_OFF_MOST));
}

Usec back_off_after_cancellations(int cancellations)
{
    int beyond = cancellations - CANCELLATIONS_WITHOUT_BACK_OFF;
    return beyond > 0 ? usec_doubled(BACK_OFF_FIRST, beyond - 1, CANCELLED_BACK_OFF_MOST) : 0;
}

Usec back_off_longest(const Settings *settings, const History *history)
{
    return usec_max(back_off_after_failures(settings, history->failed_cycles),
                    back_off_after_cancellations(history->cancelled_cycles));
}
