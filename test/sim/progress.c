/* P6: once the faults have stopped, the cluster gets on as fast as its settings allow. */
#include "calendar/calendar.h"
#include "cycle/core/back_off.h"
#include "world.h"

/* A crashed agent may be away for five minutes. Then a slot has to be abandoned for two, its coordinator may
 * be gone for two more, and a node rests for one and waits out an inhibitor. */
#define RECOVERS_WITHIN (11 * MINUTES)

const char *progress_unsettled(const World *world, const Machine *machine)
{
    const Node *node = &machine->node;
    if (!machine->registered)
        return NULL;
    if (needs_reboot(machine) || machine->power != POWER_UP)
        return "P6: it still needs its reboot";
    if (node_is_in_cycle(node) || node->unschedulable != machine->truth.operators_cordon ||
        node->history.hook_due)
        return "P3: it is not restored";
    if (health_is_in_doubt(&node->history.health))
        return "P7: it is healthy, and its history does not say so";
    if (machine->truth.hook_is_owed)
        return "P3: no hook has undone what its pre-drain hook did";
    if (node->history.labels_due.count > (machine->label_refused ? 1U : 0U))
        return "P3: it lacks a label that nothing refuses";
    if (node->taints.count > 0 || strmap_has(&node->annotations, KEY_KURED_IN_PROGRESS))
        return "P3: it still shows a pending reboot, or has a taint";
    if (strmap_has(&node->annotations, KEY_MAINTENANCE) || machine->shared.tool_began)
        return "P6: an operator or a tool still has it";
    if (strmap_has(&node->annotations, KEY_KEPT))
        return "P3: it still holds the autoscalers off";
    /* A Node from the past has it taken again, and a crash then leaves it to expire. */
    if (machine->shared.rota_has_lease && !world->weather.stale)
        return "P3: it still has its Lease";
    if (node->lifecycle.ours)
        return "P3: it still has a condition of KEP-5683";
    if (machine->loader.pinned || machine->loader.timer_length > 0)
        return "P10: its host is still set up for a trial";
    if (node->ticket.state != RECORD_ABSENT)
        return "P3: it still has a ticket";
    /* An idle agent cannot know of that one. It holds nobody up, since the next waiter frees it. */
    for (int i = 0; i < RELEASES; i++)
        if (api_slot_of(&world->releases[i], machine) && !machine->agents[i].predecessor_wrote_last)
            return "P3: it still holds a slot";
    return NULL;
}

/* The longest that the settings let a cluster go without a reboot, while one is needed and allowed. */
static Usec patience(const Settings *settings)
{
    return RECOVERS_WITHIN + settings->period + settings->drain_delay + settings->volume_detach_timeout +
           settings->reboot_delay + settings->reboot_timeout + settings->daemonset_ready_timeout +
           settings->lock_release_delay + settings->canary_soak + settings->replica_ready_timeout +
           2 * settings->update_period;
}

bool progress_observe(World *world)
{
    const Settings *settings = &world->settings;
    const Machine *unsettled = NULL;
    Usec allowed = patience(settings);
    FOR_EACH (machine, world->machines, world->count) {
        const History *history = &machine->node.history;
        Usec back_off = history->next_try > world->now ? back_off_longest(settings, history) : 0;
        bool backing_off = back_off > 0 && history->next_try <= world->now + back_off + 2 * SKEW_MAX;
        if ((!pod_is_up(world, machine) && !machine->dead) || world->now < machine->volume_heals_at ||
            world->now < world->api_back_at || strmap_has(&machine->node.annotations, KEY_MAINTENANCE) ||
            (machine->packages.outcome == INSTALL_RUNS && machine->packages.boot == machine->boot &&
             !machine->dead) ||
            (backing_off && needs_reboot(machine)))
            world->excused_at = world->now;
        /* A next try that was stored too far ahead counts from when the agent saw it. */
        allowed = usec_max(allowed, patience(settings) + back_off);
        if (progress_unsettled(world, machine))
            unsettled = machine;
    }
    if (!calendar_is_open(settings->calendar, world->now))
        world->excused_at = world->now;
    if (unsettled && world->now > world->excused_at + allowed)
        breach(world, unsettled, "%s, after %s with no reason to wait", progress_unsettled(world, unsettled),
               duration_text(allowed).text);
    return !unsettled;
}
