/* The gates and steps that keep a reboot to what the cluster can afford, judged by what really happened. */
#include "world.h"

Usec safeguards_slack(const World *world)
{
    const Weather *weather = &world->weather;
    return weather->slow || weather->late || weather->lost ? 2 * MINUTES : 10 * SECONDS;
}

static bool is_unavailable(const World *world, const Node *node)
{
    bool in_cycle = node_is_in_cycle(node) && !cycle_record_has_expired(&node->record, world->now + SKEW_MAX);
    return in_cycle || !node->ready || node->unschedulable;
}

static bool is_control_plane_member_down(const World *world, const Machine *machine)
{
    bool counts_pod = machine->truth.restored_boot == machine->boot;
    return (!machine->node.ready || (counts_pod && !pod_is_up(world, machine))) &&
           node_is_control_plane(&machine->node);
}

void safeguards_observe(World *world)
{
    /* A bit for each machine. */
    unsigned unavailable = 0, members_down = 0, staying = 0, ready = 0, down = 0;
    for (size_t i = 0; i < world->count; i++) {
        const Machine *machine = &world->machines[i];
        unavailable |= (unsigned)(machine->registered && is_unavailable(world, &machine->node)) << i;
        members_down |= (unsigned)(machine->registered && is_control_plane_member_down(world, machine)) << i;
        bool stays = machine->registered && !machine->shared.removal_began;
        staying |= (unsigned)stays << i;
        ready |= (unsigned)(machine->registered && machine->node.ready) << i;
        down |=
            (unsigned)(stays && !machine->node.ready && !node_is_in_cycle(&machine->node) &&
                       !api_slot_of(world->releases, machine) && !api_slot_of(world->releases + 1, machine))
            << i;
    }
    FOR_EACH (machine, world->machines, world->count) {
        unsigned others = ~(1U << (machine - world->machines));
        if (!machine->registered)
            continue;
        if (__builtin_popcount(unavailable & others) < world->settings.max_unavailable.amount)
            machine->truth.spared_at = world->now;
        if (!strmap_has(&machine->node.labels, KEY_HOLD))
            machine->truth.not_held_at = world->now;
        if (!(down & others) || !machine->node.ready ||
            2 * __builtin_popcount(ready & others) >= __builtin_popcount(staying))
            machine->truth.half_ready_at = world->now;
        if (!(members_down & others))
            machine->truth.control_plane_up_at = world->now;
    }
}

static void require_pass(World *world, const Machine *machine, Check check, Usec since, const char *what)
{
    if (check_applies(&world->settings, check) && machine->passed_at[check] < since)
        breach(world, machine, "safeguard: it goes on although %s has not passed", what);
}

void safeguards_on_record(World *world, const Agent *agent, const CycleRecord *record)
{
    const Machine *machine = agent->machine;
    Usec recently = world->now - safeguards_slack(world);
    bool goes_back = record->purpose == PURPOSE_REVERT;
    if (!goes_back)
        require_pass(world, machine, CHECK_QUERIES, recently, "the blocking query");
    require_pass(world, machine, CHECK_BLOCKING_PODS, recently, "the check for blocking pods");
    require_pass(world, machine, hook_check(HOOK_PRE_DRAIN), record->cycle - SKEW_MAX, "the pre-drain hook");
    if (world->settings.max_unavailable.amount > 0 && machine->truth.spared_at < recently)
        breach(world, machine, "safeguard: it begins a cycle beyond --max-unavailable");
    if (world->settings.max_unavailable.amount == 0 && !world->weather.large &&
        machine->truth.half_ready_at < recently)
        breach(world, machine,
               "safeguard: it leaves fewer than half of the nodes Ready, while another is down");
    if (!goes_back && agent->release->not_halted_at < recently - (world->weather.stale ? 1 * MINUTES : 0))
        breach(world, machine, "safeguard: it begins a cycle although the rollout is halted");
}

void safeguards_on_eviction(World *world, const Machine *machine)
{
    Usec slack = safeguards_slack(world) + (world->weather.stale ? 1 * MINUTES : 0);
    if (machine->node.record.phase == PHASE_DRAINING && machine->truth.not_held_at < world->now - slack)
        breach(world, machine, "safeguard: it evicts a pod from a node that is held");
}

void safeguards_on_request(World *world, const Machine *machine)
{
    const Settings *settings = &world->settings;
    const Node *node = &machine->node;
    require_pass(world, machine, hook_check(HOOK_PRE_REBOOT), machine->truth.cordoned_at,
                 "the pre-reboot hook");
    if (node_is_control_plane(node) &&
        machine->truth.control_plane_up_at < world->now - safeguards_slack(world))
        breach(world, machine,
               "safeguard: it goes while another control-plane node or its static pod is not Ready");
    if (!strmap_has(&node->annotations, KEY_AUTOSCALER_KEEP) ||
        !strmap_has(&node->annotations, KEY_KARPENTER_KEEP))
        breach(world, machine, "safeguard: it goes down with nothing to hold the autoscalers off");
    if (settings->exclude_from_load_balancers && !strmap_has(&node->labels, KEY_NO_LOAD_BALANCERS))
        breach(world, machine, "safeguard: it goes down inside its load balancers");
    if (node->volumes_attached > 0 &&
        world->now < machine->truth.cordoned_at + settings->volume_detach_timeout)
        breach(world, machine, "safeguard: it does not wait for its volumes");
}

void safeguards_on_uncordon(World *world, const Machine *machine)
{
    require_pass(world, machine, hook_check(HOOK_VERIFY), machine->truth.cordoned_at, "the verify hook");
}

void safeguards_on_freed_slot(World *world, const Machine *machine, const Slot *slot)
{
    const History *history = &machine->node.history;
    Usec restored = machine->truth.restored_at;
    bool after_reboot = history->cycle == slot->created && history->restored;
    if (!after_reboot || world->now + SKEW_MAX >= slot_expiry(slot))
        return;
    /* A node that goes back runs the hook on the kernel that it ends up on. */
    if (history->last_reboot == history->restored && history->trial.state != TRIAL_FAILED)
        require_pass(world, machine, hook_check(HOOK_POST_REBOOT), restored, "the post-reboot hook");
    if (history->health.verdict == HEALTH_PENDING && history->health.cycle == slot->created)
        breach(world, machine, "P7: it frees its slot before its verdict");
}
