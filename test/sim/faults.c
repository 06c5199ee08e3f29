/* What operators and the world do to a cluster, and how an operator puts it right in the end. */
#include "world.h"

/* Returns false if it does not apply just now. */
typedef bool Fault(World *world, Machine *machine);

static void empty_lock(World *world)
{
    while (world->lock.count > 0)
        lock_remove(&world->lock, world->lock.slots->node, world->lock.slots->created);
    world->lock.unreadable = false;
}

/* kured's nodes are covered by the lock alone, so beside them it is never lost. */
static bool wipe_lock(World *world, [[maybe_unused]] Machine *machine)
{
    if (world->weather.kured)
        return false;
    empty_lock(world);
    if (chance(world, 300)) {
        lock_resign_coordinator(&world->lock);
        strmap_clear(&world->lock.failed);
    }
    api_lock_changed(world);
    return true;
}

static bool remove_one_slot(World *world, Machine *machine)
{
    const Slot *slot = api_slot_of(world, machine);
    if (world->weather.kured || !slot)
        return false;
    lock_remove(&world->lock, slot->node, slot->created);
    api_lock_changed(world);
    return true;
}

static bool overwrite_lock(World *world, [[maybe_unused]] Machine *machine)
{
    if (world->weather.kured)
        return false;
    empty_lock(world);
    if (chance(world, 500))
        lock_put(&world->lock, (Slot){.node = xstrdup("manual")});
    else
        world->lock.unreadable = true;
    api_lock_changed(world);
    return true;
}

static bool toggle_pause(World *world, [[maybe_unused]] Machine *machine)
{
    str_replace(&world->lock.paused, world->lock.paused || chance(world, 500) ? NULL : "by the simulator");
    api_lock_changed(world);
    return true;
}

static bool toggle_key(World *world, Machine *machine, const char *key)
{
    if (strmap_has(&machine->node.labels, key))
        strmap_remove(&machine->node.labels, key);
    else
        strmap_set(&machine->node.labels, key, "true");
    api_node_changed(world, machine);
    return true;
}

static bool toggle_hold(World *world, Machine *machine)
{
    return toggle_key(world, machine, KEY_HOLD);
}

static bool toggle_approval(World *world, Machine *machine)
{
    return toggle_key(world, machine, KEY_APPROVED);
}

static bool toggle_request(World *world, Machine *machine)
{
    return !machine->runs_kured && toggle_key(world, machine, KEY_REQUESTED);
}

/* A cordon on top of rota's own cannot be seen, and an entry in kured's form knows only how things
 * stood when the slot was taken. */
static bool toggle_cordon(World *world, Machine *machine)
{
    Node *node = &machine->node;
    bool about_to_start = needs_reboot(machine) && !world->healed_at;
    if (world->weather.kured && (about_to_start || api_slot_of(world, machine) || machine->kured_in_cycle))
        return false;
    node->unschedulable = !node->unschedulable;
    machine->truth.operators_cordon = node->unschedulable && node->record.cordon != CORDON_OURS;
    machine->truth.rotas_cordon = false;
    api_node_changed(world, machine);
    return true;
}

static bool touch_node(World *world, Machine *machine)
{
    api_node_changed(world, machine);
    return true;
}

static bool add_pod(World *world, Machine *machine)
{
    machine->pods++;
    agent_pods_changed(world, machine);
    return true;
}

/* The watch is silent, so only a list finds it. */
static bool add_pod_unseen([[maybe_unused]] World *world, Machine *machine)
{
    machine->pods++;
    return true;
}

static bool toggle_sentinel(World *world, Machine *machine)
{
    machine_set_sentinel(world, machine, !machine->sentinel);
    return true;
}

static bool cut_power(World *world, Machine *machine)
{
    machine_go_down(world, machine, NULL);
    return true;
}

static bool break_watches([[maybe_unused]] World *world, Machine *machine)
{
    if (!machine->cycle)
        return false;
    cycle_doubt_node(machine->cycle);
    cycle_doubt_lock(machine->cycle);
    machine->wake_at = world->now;
    return true;
}

static bool delete_node(World *world, Machine *machine)
{
    machine->will_not_boot = machine->dead = true;
    machine_go_down(world, machine, NULL);
    api_delete(world, machine);
    return true;
}

static bool replace_node(World *world, Machine *machine)
{
    if (machine->runs_kured || machine->dead || world->weather.kured)
        return false;
    machine_go_down(world, machine, NULL);
    api_delete(world, machine);
    api_register(world, machine);
    return true;
}

static bool upgrade_from_kured(World *world, Machine *machine)
{
    if (!machine->runs_kured || machine->power == POWER_STOPPING ||
        (machine->kured_in_cycle && world->settings.lock_ttl))
        return false;
    machine->runs_kured = machine->kured_in_cycle = false;
    machine->truth.reboots_for_this_sentinel = machine->truth.requests = 0;
    machine->truth.needed_since = world->now;
    after(world, between(world, 0, 5 * SECONDS), machine, agent_start);
    return true;
}

#define TOGGLE(flag)                                                           \
    static bool toggle_##flag([[maybe_unused]] World *world, Machine *machine) \
    {                                                                          \
        machine->flag = !machine->flag;                                        \
        return true;                                                           \
    }
TOGGLE(sentinel_sticks)
TOGGLE(sentinel_broken)
TOGGLE(inhibited)
TOGGLE(refuses_reboot)
TOGGLE(ignores_reboot)
TOGGLE(budget_blocks)
TOGGLE(alert)
TOGGLE(hook_fails)
TOGGLE(will_not_boot)

#define FAULT(function, weight)     \
    {                               \
#function, function, weight \
    }
static const struct {
    const char *name;
    Fault *strike;
    int weight;
} FAULTS[] = {
    FAULT(wipe_lock, 10),
    FAULT(remove_one_slot, 3),
    FAULT(overwrite_lock, 1),
    FAULT(toggle_pause, 3),
    FAULT(toggle_hold, 2),
    FAULT(toggle_approval, 5),
    FAULT(toggle_request, 2),
    FAULT(toggle_cordon, 8),
    FAULT(touch_node, 8),
    FAULT(add_pod, 4),
    FAULT(add_pod_unseen, 4),
    FAULT(toggle_sentinel, 6),
    FAULT(cut_power, 2),
    FAULT(break_watches, 3),
    FAULT(delete_node, 1),
    FAULT(replace_node, 1),
    FAULT(upgrade_from_kured, 8),
    FAULT(toggle_sentinel_sticks, 4),
    FAULT(toggle_sentinel_broken, 2),
    FAULT(toggle_inhibited, 3),
    FAULT(toggle_refuses_reboot, 3),
    FAULT(toggle_ignores_reboot, 2),
    FAULT(toggle_budget_blocks, 4),
    FAULT(toggle_alert, 2),
    FAULT(toggle_hook_fails, 2),
    FAULT(toggle_will_not_boot, 2),
};

void fault_strike(World *world, Machine *machine)
{
    int total = 0;
    FOR_EACH (fault, FAULTS, ARRAY_SIZE(FAULTS))
        total += fault->weight;
    Usec pick = between(world, 0, total - 1);
    FOR_EACH (fault, FAULTS, machine->registered ? ARRAY_SIZE(FAULTS) : 0) {
        pick -= fault->weight;
        if (pick >= 0)
            continue;
        if (fault->strike(world, machine)) {
            TRACE(world, machine, "FAULT: %s", fault->name);
            world->totals->faults++;
        }
        return;
    }
}

void faults_continue(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    if (world->healed_at || world->weather.calm)
        return;
    fault_strike(world, &world->machines[between(world, 0, (Usec)world->count - 1)]);
    after(world, between(world, 0, 60 * SECONDS), NULL, faults_continue);
}

/* Only what the manual tells an operator to do. Stranded slots and cordons are left to the agents. */
static void operate(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    size_t cordoned = 0;
    FOR_EACH (machine, world->machines, world->count) {
        Node *node = &machine->node;
        if (!machine->registered)
            continue;
        if (machine->dead) {
            TRACE(world, machine, "OPERATOR: deletes the Node");
            api_delete(world, machine);
        } else if (streq(node->condition.reason, reason_name(REASON_REBOOT_LOOP))) {
            TRACE(world, machine, "OPERATOR: resumes the node");
            node->history.consecutive_reboots = machine->truth.reboots_for_this_sentinel = 0;
            api_node_changed(world, machine);
        } else if (streq(node->condition.reason, reason_name(REASON_AWAITING_APPROVAL)) &&
                   !node_has(node, KEY_APPROVED)) {
            toggle_approval(world, machine);
        } else if (streq(node->condition.reason, reason_name(REASON_HALTED)) &&
                   world->lock.failed.count > 0) {
            TRACE(world, NULL, "OPERATOR: resumes the rollout");
            strmap_clear(&world->lock.failed);
            api_lock_changed(world);
        }
        /* kured never frees the slot of a deleted node. */
        if (world->now > world->healed_at + 10 * MINUTES && !machine->dead)
            upgrade_from_kured(world, machine);
        if (machine->truth.operators_cordon && world->settings.max_unavailable.amount > 0 && ++cordoned > 1)
            toggle_cordon(world, machine);
    }
    after(world, 1 * MINUTES, NULL, operate);
}

void faults_heal(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    TRACE(world, NULL, "THE FAULTS STOP");
    world->healed_at = world->now;
    free(TAKE(world->lock.paused));
    world->lock.unreadable = false;
    lock_remove(&world->lock, "manual", 0);
    api_lock_changed(world);

    FOR_EACH (machine, world->machines, world->count) {
        machine->sentinel_sticks = machine->sentinel_broken = machine->inhibited = machine->alert = false;
        machine->refuses_reboot = machine->ignores_reboot = machine->budget_blocks = machine->hook_fails =
            machine->will_not_boot = false;
        if (strmap_has(&machine->node.labels, KEY_HOLD))
            toggle_hold(world, machine);
    }
    operate(world, NULL, NULL);
}
