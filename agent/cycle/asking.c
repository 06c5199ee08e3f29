/* Putting checks, and judging whether their answers are recent enough. */
#include "cycle/state.h"

/* A shorter wait is not worth a write. */
#define SLOW_AFTER (3 * SECONDS)

Verdict ask_every(Cycle *c, Check check, Usec since, Usec interval)
{
    if (!check_applies(c->settings, check))
        return VERDICT_YES;

    Answer *answer = &c->answers[check];
    bool usable = answer->verdict != VERDICT_NONE && answer->asked_at >= since;
    bool under_way = c->step.tickets[check] && answer->pending_since >= since;
    if (!under_way &&
        (!usable || (interval != NEVER && local_time_reached(c, answer->answered_at + interval)))) {
        c->last_ticket = c->last_ticket % UINT32_MAX + 1;
        c->step.tickets[check] = c->last_ticket;
        answer->pending_since = c->now.local;
    }
    return usable ? answer->verdict : VERDICT_NONE;
}

Verdict ask(Cycle *c, Check check, Usec since)
{
    return ask_every(c, check, since, NEVER);
}

bool check_is_slow(Cycle *c, Check check)
{
    return c->step.tickets[check] && local_time_reached(c, c->answers[check].pending_since + SLOW_AFTER);
}

const char *answer_detail(const Cycle *c, Check check)
{
    return c->answers[check].detail;
}

Usec recheck_interval(const Cycle *c)
{
    return usec_min(c->settings->period, 1 * MINUTES);
}
