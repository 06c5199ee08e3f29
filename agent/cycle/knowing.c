/* What the cycle has to have at hand: the Node, the lock, the window and the other nodes. */
#include "calendar/calendar.h"
#include "cycle/state.h"

#define LOCK_FRESH_FOR (1 * SECONDS)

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

bool lock_was_tried(const Cycle *c)
{
    return c->lock_known || c->retries[ACTION_READ_LOCK].failures > 0;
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
