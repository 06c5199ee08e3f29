/* Others who take nodes out: an operator, an autoscaler and another tool. */
#include "world.h"

#define AUTOSCALERS_TAINT "ToBeDeletedByClusterAutoscaler:NoSchedule"
#define DRIVER_STATE "nvidia.com/gpu-driver-upgrade-state"

static void hand_back(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    machine->shared.maintained = false;
    if (!strmap_has(&machine->node.annotations, KEY_MAINTENANCE))
        return;
    TRACE(world, machine, "OPERATOR: hands the node back");
    strmap_remove(&machine->node.annotations, KEY_MAINTENANCE);
    api_node_changed(world, machine);
}

static void ask_for_maintenance(World *world, Machine *machine)
{
    if (strmap_has(&machine->node.annotations, KEY_MAINTENANCE) || node_is_in_maintenance(&machine->node))
        return;
    TRACE(world, machine, "OPERATOR: asks for maintenance");
    strmap_set(&machine->node.annotations, KEY_MAINTENANCE, "disk swap");
    api_node_changed(world, machine);
    /* Often before it has begun, and sometimes long after the TTL. */
    after(world, between(world, 0, chance(world, 300) ? 20 * SECONDS : 6 * MINUTES), machine, hand_back);
}

static bool agent_could_tell(const World *world, const Machine *machine)
{
    const Weather *weather = &world->weather;
    const Lock *lock = &world->releases->lock;
    const Slot *slot = api_slot_of(world->releases, machine);
    bool quiet = !weather->slow && !weather->late && !weather->stale && !weather->refused &&
                 !machine->refused_effects &&
                 machine->truth.failed_call_at < machine->shared.removal_began - 1 * MINUTES;
    Usec began = machine->shared.removal_began;
    return quiet && machine->agents->cycle && !machine->agents->dry_run && machine->node.ready &&
           usec_max(machine->booted_at, machine->truth.crashed_at + 5 * MINUTES) < began &&
           !lock->unreadable && (!slot || slot->rota == RECORD_OK);
}

static void remove_machine(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    if (!strmap_has(&machine->node.taints, AUTOSCALERS_TAINT))
        return;
    TRACE(world, machine, "AUTOSCALER: deletes the Node");
    const Slot *slot = api_slot_of(world->releases, machine);
    machine->shared.went_in_plain_sight = agent_could_tell(world, machine);
    world->totals->removed++;
    world->totals->removed_in_cycle +=
        machine->shared.went_in_plain_sight && slot && slot->phase != PHASE_DRAINING;
    world->excused_at = world->now;
    machine->dead = true;
    machine->power = POWER_DOWN;
    agents_stop(machine);
    api_delete(world, machine);
}

/* As when a spot instance is taken back, no annotation holds it off. */
static void begin_removal(World *world, Machine *machine)
{
    if (strmap_has(&machine->node.taints, AUTOSCALERS_TAINT))
        return;
    TRACE(world, machine, "AUTOSCALER: taints the node");
    machine->shared.removal_began = world->now;
    strmap_set(&machine->node.taints, AUTOSCALERS_TAINT, "{}");
    api_node_changed(world, machine);
    after(world, between(world, 20, 90) * SECONDS, machine, remove_machine);
}

static void remove_while_cooling(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    if (!world->healed_at && machine->registered)
        begin_removal(world, machine);
}

static void show_sign(World *world, Machine *machine, bool shown)
{
    Node *node = &machine->node;
    if (machine->shared.sign == SIGN_POD)
        agents_see_pods(world, machine);
    if (!machine->registered)
        return;
    if (machine->shared.sign == SIGN_LABEL)
        strmap_set(&node->labels, DRIVER_STATE, shown ? "drain-required" : "upgrade-done");
    if (machine->shared.sign == SIGN_CONDITION)
        TEXT_COPY(node->lifecycle.at_work, shown ? "MaintenanceInProgress" : "");
    node->lifecycle.theirs = node->lifecycle.at_work[0] ? MAINTENANCE_IN_PROGRESS : 0;
    node->lifecycle.ours &= ~node->lifecycle.theirs;
    api_node_changed(world, machine);
}

static void end_tool(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    TRACE(world, machine, "TOOL: ends");
    machine->shared.tool_began = 0;
    world->excused_at = world->now;
    show_sign(world, machine, false);
}

/* It heeds the Lease, and nothing else of rota's. */
static void begin_tool(World *world, Machine *machine)
{
    Shared *shared = &machine->shared;
    ToolSign sign = (ToolSign)between(world, SIGN_LABEL, world->weather.leases ? SIGN_LEASE : SIGN_POD);
    if (shared->tool_began || (sign == SIGN_LEASE && shared->rota_has_lease))
        return;
    TRACE(world, machine, "TOOL: begins, with the sign %d", sign);
    world->totals->tool_runs++;
    shared->tool_began = world->now;
    shared->sign = sign;
    show_sign(world, machine, true);
    after(world, between(world, 10, 300) * SECONDS, machine, end_tool);
}

void sharing_goes_on(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    if (world->healed_at)
        return;
    Machine *machine = &world->machines[between(world, 0, (Usec)world->count - 1)];
    Usec pick = between(world, 0, 9);
    if (machine->registered)
        (pick < 5 ? ask_for_maintenance : pick < 9 ? begin_tool : begin_removal)(world, machine);
    after(world, between(world, 0, 40 * SECONDS), NULL, sharing_goes_on);
}

static bool has_tool(const Machine *machine, ToolSign sign)
{
    return machine->shared.tool_began && machine->shared.sign == sign;
}

bool sharing_has_tool_pod(const Machine *machine)
{
    return has_tool(machine, SIGN_POD);
}

static Answer look_for_tools(const World *world, const Agent *agent, const Subjects *subjects)
{
    Sighting seen = {.with_cordoned = subjects->with_cordoned, .has_leases = world->weather.leases};
    FOR_EACH (machine, world->machines, world->count)
        if (machine->registered && (has_tool(machine, SIGN_POD) || has_tool(machine, SIGN_LEASE) ||
                                    (subjects->with_cordoned && tool_working_on(&machine->node).text[0])))
            strmap_set(&seen.tools, machine->name, "a tool");
    bool here = strmap_has(&seen.tools, agent->machine->name);
    cycle_saw(agent->cycle, CHECK_OTHER_TOOLS, &seen);
    return here ? ANSWER_NO : ANSWER_YES;
}

Answer sharing_answer(World *world, const Agent *agent, Check check, const Subjects *subjects)
{
    Shared *shared = &agent->machine->shared;
    if (check == CHECK_OTHER_TOOLS)
        return look_for_tools(world, agent, subjects);
    if (check == CHECK_LEASED && has_tool(agent->machine, SIGN_LEASE))
        return ANSWER_NO;
    world->totals->leases_taken += check == CHECK_LEASED && !shared->rota_has_lease;
    shared->rota_has_lease = check == CHECK_LEASED;
    return ANSWER_YES;
}

/* For so long that rota must have seen it. */
static bool is_worked_on(const World *world, const Machine *machine)
{
    const Shared *shared = &machine->shared;
    return machine->registered && shared->tool_began &&
           shared->tool_began < world->now - safeguards_slack(world) &&
           machine->truth.registered_at < shared->tool_began;
}

static void check_left_to_rota(World *world, const Machine *machine, const char *deed)
{
    if (node_is_leaving(&machine->node))
        breach(world, machine, "it %s although an autoscaler is removing the node", deed);
    if (is_worked_on(world, machine) || tool_working_on(&machine->node).text[0])
        breach(world, machine, "it %s although another tool is at work on the node", deed);
    if (world->weather.leases && !machine->shared.rota_has_lease)
        breach(world, machine, "it %s without the node's Lease", deed);
}

static void check_room_beside_tools(World *world, const Machine *machine)
{
    int out = 0;
    FOR_EACH (other, world->machines, world->count) {
        if (other == machine || !is_worked_on(world, other) || node_is_in_cycle(&other->node))
            continue;
        out += streq(other->pool, machine->pool);
        if (world->settings.topology_key &&
            !streq(strmap_get(&other->node.labels, ZONE_KEY), strmap_get(&machine->node.labels, ZONE_KEY)))
            breach(world, machine, "P1: it begins while a tool has %s out, in another zone", other->name);
        if (node_is_control_plane(&other->node) && node_is_control_plane(&machine->node))
            breach(world, machine, "P1: it begins while a tool has %s out, of the control plane",
                   other->name);
    }
    if (out >= share_of(pool_concurrency(world, machine->pool), pool_size(world, machine->pool)))
        breach(world, machine, "P1: it begins while tools have %d nodes of its pool out", out);
}

void sharing_on_patch(World *world, Machine *machine, const NodePatch *patch)
{
    /* Chance alone seldom removes a node that still has its slot. */
    if (world->weather.shared && patch->record_edit == EDIT_REMOVE && patch->history.restored &&
        world->settings.lock_release_delay > 1 * MINUTES && chance(world, 500))
        after(world, 1 * SECONDS, machine, remove_while_cooling);
    const Node *node = &machine->node;
    bool sets = patch->record_edit == EDIT_SET;
    if (machine->shared.maintained &&
        (patch->record_edit == EDIT_REMOVE || patch->cordon_edit == EDIT_REMOVE))
        breach(world, machine, "it restores a node that is an operator's");
    if (sets && node->record.state == RECORD_ABSENT) {
        check_left_to_rota(world, machine, "begins a cycle");
        check_room_beside_tools(world, machine);
    }
    if (!sets || !cycle_record_is_committed(&patch->record) || cycle_record_is_committed(&node->record))
        return;
    if (patch->history.health.verdict != HEALTH_FAILED || patch->history.health.cycle != node->record.cycle)
        check_left_to_rota(world, machine, "commits");
    if (patch->record.purpose != PURPOSE_MAINTENANCE)
        return;
    machine->shared.maintained = true;
    world->totals->maintained++;
    promises_on_middle(world, machine);
    if (chance(world, 500))
        after(world, between(world, 0, 30 * SECONDS), machine, machine_go_down)->number =
            (unsigned)machine->boot;
}

void sharing_on_request(World *world, const Machine *machine)
{
    if (machine->shared.maintained && node_is_in_maintenance(&machine->node))
        breach(world, machine, "it reboots a node that is an operator's");
}

void sharing_on_failure(World *world, const Machine *machine)
{
    if (machine->shared.maintained && node_is_in_maintenance(&machine->node) &&
        machine->node.history.health.verdict != HEALTH_FAILED)
        breach(world, machine, "it counts as failed while it is an operator's");
    if (machine->shared.went_in_plain_sight)
        breach(world, machine, "it counts as failed, although an autoscaler removed it");
}
