#include "cycle/state.h"

#include <math.h>

#include "calendar/calendar.h"

#define LOCK_FRESH_FOR (1 * SECONDS)

bool local_time_reached(Cycle *c, Usec time)
{
    if (c->now.local >= time)
        return true;
    c->step.wake_at = usec_min(c->step.wake_at, time);
    return false;
}

bool cluster_time_reached(Cycle *c, Usec time)
{
    return time != NEVER && local_time_reached(c, time - c->now.cluster + c->now.local);
}

Usec stage_reached(Cycle *c, Usec *stage)
{
    if (!*stage)
        *stage = c->now.local;
    return *stage;
}

/* SplitMix64. */
Usec random_below(Cycle *c, Usec limit)
{
    uint64_t bits = c->random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return limit > 0 ? (Usec)((bits ^ (bits >> 31)) % (uint64_t)limit) : 0;
}

Usec skewed_delay(Cycle *c, Usec lead)
{
    double uniform = (double)random_below(c, INT32_MAX) / INT32_MAX;
    /* Twice, since another release may share the lock. */
    return (Usec)((double)lead * log(1 + uniform * 2 * c->fleet_size));
}

void say(Cycle *c, Reason reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(c->status.message, sizeof(c->status.message), format, args);
    va_end(args);
    c->status.reason = reason;

    const Answer *sentinel = &c->answers[CHECK_SENTINEL];
    if (reason_phase(reason) == PHASE_WAITING && sentinel->verdict == VERDICT_YES && sentinel->detail[0])
        TEXT_FORMAT(c->status.message, "%s (%s)", c->status.message, sentinel->detail);
}

__attribute__((format(printf, 4, 0))) static void write_news(News *news, NewsKind kind, const Node *node,
                                                             const char *format, va_list args)
{
    news->kind = kind;
    news->node_uid = node->uid;
    TEXT_COPY(news->node, node->name);
    text_vformat(news->message, sizeof(news->message), format, args);
}

void announce(Cycle *c, NewsKind kind, const char *format, ...)
{
    if (c->news_count == NEWS_QUEUE_SIZE)
        return;
    va_list args;
    va_start(args, format);
    write_news(&c->news[c->news_count++], kind, &c->node, format, args);
    va_end(args);
}

void announce_on_success(Cycle *c, NewsKind kind, const Node *node, const char *format, ...)
{
    ASSERT(c->news_on_success_count < ARRAY_SIZE(c->news_on_success));
    va_list args;
    va_start(args, format);
    write_news(&c->news_on_success[c->news_on_success_count++], kind, node ? node : &c->node, format, args);
    va_end(args);
}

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

bool know_node(Cycle *c)
{
    if (!c->node_known)
        begin(c, ACTION_READ_NODE);
    return c->node_known;
}

bool know_lock(Cycle *c)
{
    if (c->lock_recheck_at && local_time_reached(c, c->lock_recheck_at)) {
        c->lock_recheck_at = 0;
        c->lock_known = false;
    }
    if (!c->lock_known && begin(c, ACTION_READ_LOCK))
        c->lock_read_at = c->now.local;
    return c->lock_known;
}

bool follow_lock(Cycle *c)
{
    if (!c->step.follow_lock && c->now.local > c->lock_read_at + LOCK_FRESH_FOR)
        c->lock_known = false;
    c->step.follow_lock = true;
    return know_lock(c);
}

bool window_is_open(Cycle *c)
{
    if (c->now.cluster < c->window_from || c->now.cluster >= c->window_until) {
        c->window_open = calendar_is_open(c->settings->calendar, c->now.cluster);
        c->window_from = c->now.cluster;
        c->window_until = calendar_next_change(c->settings->calendar, c->now.cluster);
    }
    cluster_time_reached(c, c->window_until);
    return c->window_open;
}

void enter_turn(Cycle *c, Usec cycle)
{
    if (c->turn.cycle == cycle && cycle)
        return;
    c->turn = (Turn){.cycle = cycle};
    census_clear(&c->census);
    strmap_clear(&c->daemons);
}

bool know_census(Cycle *c, Usec since)
{
    if (c->census.complete && c->census.taken_at >= since)
        return true;
    if (begin(c, ACTION_LIST_NODES)) {
        census_start(&c->census, c->settings, &c->node, &c->lock, c->now);
        c->action.all_nodes = c->settings->max_unavailable.amount > 0 || node_is_control_plane(&c->node);
        c->on_success = &c->census.complete;
    }
    return false;
}
