/* Putting checks, and judging whether their answers are recent enough. */
#include "cycle/state.h"

bool check_applies(const Settings *settings, Check check)
{
    switch (check) {
    case CHECK_BLOCKING_PODS:
        return settings->blocking_pod_selectors.count > 0;
    case CHECK_ALERTS:
        return settings->prometheus;
    case CHECK_QUERIES:
        return settings->blocking_queries.count > 0;
    case CHECK_PRE_DRAIN_HOOK:
        return hook_is_set(&settings->pre_drain_hook);
    case CHECK_DRAINED:
        return !settings->skip_drain;
    case CHECK_PRE_REBOOT_HOOK:
        return hook_is_set(&settings->pre_reboot_hook);
    case CHECK_DAEMONS:
        return settings->daemonset_ready_timeout > 0;
    case CHECK_POST_REBOOT_HOOK:
        return hook_is_set(&settings->post_reboot_hook);
    default:
        return true;
    }
}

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

const char *answer_detail(const Cycle *c, Check check)
{
    return c->answers[check].detail;
}

Usec recheck_interval(const Cycle *c)
{
    return usec_min(c->settings->period, 1 * MINUTES);
}
