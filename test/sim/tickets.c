/* The coordinator's list and watch of the Nodes. */
#include "world.h"

static void hear_ticket(World *world, [[maybe_unused]] Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    Node gone = {.name = world->machines[event->sender].name};
    if (event->number == agent->tickets_number &&
        cycle_saw_ticket(agent->cycle, event->node ? event->node : &gone, !event->node))
        agent->wake_at = world->now;
}

void tickets_watch(World *world, const Machine *changed)
{
    FOR_EACH (machine, world->machines, world->count)
        FOR_EACH (agent, machine->agents, RELEASES) {
            if (!agent->tickets_listed)
                continue;
            agent->tickets_heard_at =
                usec_max(agent->tickets_heard_at + 1, world->now + watch_latency(world));
            Event *event = for_agent(world, agent->tickets_heard_at - world->now, agent, hear_ticket);
            event->number = agent->tickets_number;
            event->sender = (unsigned)(changed - world->machines);
            attach_node(event, changed);
        }
}

static void list_tickets(World *world, Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    if (event->number != agent->tickets_number)
        return;
    if (machine->refused_effects & EFFECT_BIT(EFFECT_LIST_NODES)) {
        for_agent(world, 15 * SECONDS, agent, list_tickets)->number = event->number;
        return;
    }
    cycle_saw_ticket_list(agent->cycle, false);
    FOR_EACH (peer, world->machines, world->count)
        if (peer->registered)
            cycle_saw_ticket(agent->cycle, &peer->node, false);
    cycle_saw_ticket_list(agent->cycle, true);
    agent->tickets_listed = true;
    agent->wake_at = world->now;
}

void tickets_follow(World *world, Agent *agent, bool follow)
{
    if (agent->follows_tickets == follow)
        return;
    agent->follows_tickets = follow;
    agent->tickets_listed = false;
    agent->tickets_number++;
    if (follow)
        for_agent(world, watch_latency(world), agent, list_tickets)->number = agent->tickets_number;
}
