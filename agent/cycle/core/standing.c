#include "cycle/core/standing.h"

#include "base/text.h"
#include "cycle/core/limits.h"

SlotSpec slot_spec_of(const Node *node, const Settings *settings, int pool_size, Usec now)
{
    const char *priority = node_priority_text(node);
    SlotSpec spec = {
        .pool = id_from(settings->pool),
        .limit = (int)usec_min(share_of(settings->concurrency, pool_size), CONCURRENCY_MAX),
        .tier = {settings->priority, node_is_control_plane(node),
                 node_steering(node, KEY_REQUESTED, now).urgent ||
                     node_steering(node, KEY_MAINTENANCE, now).set ||
                     node->history.trial.state == TRIAL_FAILED},
        .by_zone = settings->topology_key,
        .zone = id_from(zone_of(settings, node)),
    };
    if (priority && !priority_parse(priority, &spec.tier.priority))
        spec.tier.priority = 0;
    return spec;
}

SlotSpec own_slot_spec(const Facts *facts, const Settings *settings)
{
    return slot_spec_of(&facts->node, settings, facts->pool_size, facts->cluster_now);
}

bool ramps_up(const Facts *facts, const Settings *settings)
{
    return settings->canary_soak > 0 && STORED_PURPOSES[facts->purpose].of_rollout;
}

Usec own_last_turn(const Facts *facts)
{
    const Usec turns[] = {facts->node.ticket.last_turn, facts->node.history.cycle, facts->last_slot};
    Usec last = 0;
    FOR_EACH (turn, turns, ARRAY_SIZE(turns))
        last = *turn <= facts->cluster_now + CLOCK_TOLERANCE ? usec_max(last, *turn) : last;
    return last;
}

bool has_own_ticket(const Facts *facts)
{
    return streq(facts->node.ticket.lock, facts->releases.own_lock);
}

bool is_coordinator(const Facts *facts)
{
    return is_now(facts, OUTSIDE_CYCLE) && !facts->mistake[0] &&
           streq(facts->lock.coordinator.node, facts->node.name);
}

bool is_called(const Facts *facts)
{
    const Coordinator *coordinator = &facts->lock.coordinator;
    return streq(coordinator->called, facts->node.name) && coordinator->called_turn == own_last_turn(facts);
}
