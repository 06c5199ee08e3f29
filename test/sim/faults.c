/* What operators and the world do to a cluster. */
#include "world.h"

/* Returns false if it does not apply just now. */
typedef bool Fault(World *world, Machine *machine);

/* The release of one of the machine's pods. */
static Release *some_release(World *world, const Machine *machine)
{
    const Agent *agent = &machine->agents[world->weather.releases != ONE_RELEASE && chance(world, 500)];
    return agent->machine ? agent->release : machine->agents[agent == machine->agents].release;
}

/* kured's nodes are covered by the lock alone, so beside them it is never lost. Gives NULL then. */
static Release *empty_some_lock(World *world, const Machine *machine)
{
    if (world->weather.kured)
        return NULL;
    Release *release = some_release(world, machine);
    Lock *lock = &release->lock;
    while (lock->count > 0)
        lock_remove(lock, lock->slots->node, lock->slots->created);
    lock->unreadable = false;
    release->manual_lock[0] = '\0';
    return release;
}

static bool wipe_lock(World *world, Machine *machine)
{
    Release *release = empty_some_lock(world, machine);
    if (!release)
        return false;
    if (chance(world, 300)) {
        release->lock.coordinator = (Coordinator){0};
        failures_clear(&release->lock.failed);
    }
    api_lock_changed(world, release);
    return true;
}

static bool remove_one_slot(World *world, Machine *machine)
{
    Release *release = some_release(world, machine);
    const Slot *slot = api_slot_of(release, machine);
    if (world->weather.kured || !slot)
        return false;
    lock_remove(&release->lock, slot->node, slot->created);
    api_lock_changed(world, release);
    return true;
}

/* Through the decoder, which has to tell who wrote it. */
PRINTF(3) static void add_entry(World *world, Release *release, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof(text), format, args);
    va_end(args);
    Error err;
    Slot slot;
    CLEANUP(cJSON_Delete) cJSON *json = NULL;
    ASSERT(json_parse_exact(text, &json, &err) >= 0 && slot_decode(json, &slot));
    lock_put(&release->lock, slot);
    api_lock_changed(world, release);
}

static bool lock_manually(World *world, Machine *machine)
{
    Release *release = empty_some_lock(world, machine);
    if (!release)
        return false;
    TEXT_COPY(release->manual_lock, chance(world, 500) ? "manual" : machine->name);
    add_entry(world, release, "{\"nodeID\":\"%s\"}", release->manual_lock);
    return true;
}

static bool leave_old_kureds_entry(World *world, Machine *machine)
{
    Release *release = empty_some_lock(world, machine);
    if (release)
        add_entry(world, release, "{\"nodeID\":\"%s\",\"metadata\":{\"unschedulable\":false}}", "gone");
    return release;
}

static bool garble_lock(World *world, Machine *machine)
{
    Release *release = empty_some_lock(world, machine);
    if (!release)
        return false;
    release->lock.unreadable = true;
    api_lock_changed(world, release);
    return true;
}

static bool toggle_pause(World *world, Machine *machine)
{
    Release *release = some_release(world, machine);
    str_replace(&release->lock.paused,
                release->lock.paused || chance(world, 500) ? NULL : "by the simulator");
    api_lock_changed(world, release);
    return true;
}

static bool toggle_kernel_hold(World *world, Machine *machine)
{
    Release *release = some_release(world, machine);
    str_replace(&release->lock.held[KERNELS], release->lock.held[KERNELS] ? NULL : NEW_KERNEL);
    api_lock_changed(world, release);
    return true;
}

static bool toggle_kernel_approval(World *world, Machine *machine)
{
    Release *release = some_release(world, machine);
    str_replace(&release->lock.approved[KERNELS], release->lock.approved[KERNELS] ? NULL : NEW_KERNEL);
    api_lock_changed(world, release);
    return true;
}

static void put_ahead(Usec *time, Usec ahead)
{
    *time += *time ? ahead : 0;
}

/* As a writer with a wrong clock would have stored them. */
static bool store_future_times(World *world, Machine *machine)
{
    Usec ahead = between(world, 1, 400) * DAYS;
    Node *node = &machine->node;
    Usec *const times[] = {&node->record.since,
                           &node->record.cordoned_at,
                           &node->history.restored,
                           &node->history.last_reboot,
                           &node->history.next_try,
                           &node->history.health.since,
                           &node->ticket.since,
                           &node->ticket.from,
                           &node->ticket.last_turn,
                           &node->ticket.objected,
                           &node->history.health.doubted,
                           &node->history.health.last_crash,
                           &node->history.health.probation_ends,
                           &node->history.health.recovers_at};
    FOR_EACH (time, times, ARRAY_SIZE(times))
        put_ahead(*time, ahead);
    api_node_changed(world, machine);

    Release *release = some_release(world, machine);
    Slot *slot = api_slot_of(release, machine);
    if (slot && slot->updated) {
        free(TAKE(slot->text));
        put_ahead(&slot->updated, ahead);
    }
    put_ahead(&release->lock.coordinator.renewed, ahead);
    api_lock_changed(world, release);
    return true;
}

static Agent *coordinator_of(const World *world, const Release *release)
{
    FOR_EACH (machine, world->machines, world->count)
        if (streq(machine->name, release->lock.coordinator.node) &&
            machine->agents[release - world->releases].cycle)
            return &machine->agents[release - world->releases];
    return NULL;
}

bool fault_kill_coordinator(World *world, Machine *machine)
{
    Agent *agent = coordinator_of(world, some_release(world, machine));
    /* A holder whose agent stays away for minutes fails, however good its update is. */
    if (!agent || (world->weather.harmless && api_slot_of(agent->release, agent->machine)))
        return false;
    TRACE(world, agent->machine, "FAULT: the coordinator dies");
    world->totals->coordinators_lost++;
    agents_stop(agent->machine);
    agent->machine->truth.crashed_at = world->now;
    after(world, between(world, 1, 5) * MINUTES, agent->machine, agents_start);
    return true;
}

/* The first goes on for a while, since it does not hear of the second. */
static bool add_coordinator(World *world, Machine *machine)
{
    Release *release = some_release(world, machine);
    Agent *first = coordinator_of(world, release);
    if (!first || first->machine == machine)
        return false;
    first->deaf_until = world->now + between(world, 0, 30 * SECONDS);
    TEXT_COPY(release->lock.coordinator.node, machine->name);
    release->lock.coordinator.label = call_token(machine->name);
    api_lock_changed(world, release);
    return true;
}

/* As a confused coordinator would. No promise but P9 may rest on the call. */
static bool call_out_of_turn(World *world, Machine *machine)
{
    Release *release = some_release(world, machine);
    Coordinator *coordinator = &release->lock.coordinator;
    if (!coordinator->node[0])
        return false;
    TEXT_COPY(coordinator->called, machine->name);
    coordinator->called_turn = machine->node.ticket.last_turn;
    coordinator->label = call_token(machine->name);
    api_lock_changed(world, release);
    return true;
}

static bool toggle_refusal(World *world, Machine *machine)
{
    machine->refused_effects =
        machine->refused_effects ? 0 : EFFECT_BIT(between(world, 0, EFFECT_REBOOT - 1));
    return true;
}

void fault_set_dry_run(World *world, Agent *agent, bool dry_run)
{
    agent->dry_run = dry_run;
    if (agent->cycle && agent->settings.dry_run != dry_run)
        agent_crash(world, agent);
}

static bool toggle_dry_run(World *world, Machine *machine)
{
    Agent *agent = &machine->agents[some_release(world, machine) - world->releases];
    fault_set_dry_run(world, agent, !agent->dry_run);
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

bool fault_toggle_hold(World *world, Machine *machine)
{
    return toggle_key(world, machine, KEY_HOLD);
}

bool fault_toggle_approval(World *world, Machine *machine)
{
    return toggle_key(world, machine, KEY_APPROVED);
}

static bool toggle_request(World *world, Machine *machine)
{
    if (machine->runs_kured || strmap_has(&machine->node.labels, KEY_REQUESTED) || chance(world, 500))
        return !machine->runs_kured && toggle_key(world, machine, KEY_REQUESTED);
    strmap_set(&machine->node.labels, KEY_REQUESTED, URGENT_REQUEST);
    api_node_changed(world, machine);
    return true;
}

/* A cordon on top of rota's own cannot be seen, and an entry in kured's form knows only how things
 * stood when the slot was taken. */
bool fault_toggle_cordon(World *world, Machine *machine)
{
    Node *node = &machine->node;
    bool about_to_start = needs_reboot(machine) && !world->healed_at;
    if (world->weather.kured &&
        (about_to_start || api_slot_of(world->releases, machine) || machine->kured_in_cycle))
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
    agents_see_pods(world, machine);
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

static bool break_watches(World *world, Machine *machine)
{
    FOR_EACH (agent, machine->agents, RELEASES)
        if (agent->cycle) {
            cycle_doubt_node(agent->cycle);
            cycle_doubt_lock(agent->cycle);
            agent->wake_at = world->now;
        }
    return true;
}

static bool delete_node(World *world, Machine *machine)
{
    machine->update = UPDATE_NEVER_BOOTS;
    machine->dead = true;
    machine_go_down(world, machine, NULL);
    api_delete(world, machine);
    return true;
}

static bool change_update(World *world, Machine *machine)
{
    machine->update =
        machine->update ? UPDATE_GOOD : (Update)between(world, UPDATE_GOOD + 1, UPDATE_COUNT - 1);
    /* With trials, the boot loader says which kernel boots. */
    if (world->settings.trial_boot && machine->update == UPDATE_KEEPS_OLD_KERNEL)
        machine->update = UPDATE_GOOD;
    return true;
}

static bool replace_node(World *world, Machine *machine)
{
    if (machine->runs_kured || machine->dead || world->weather.kured)
        return false;
    machine_go_down(world, machine, NULL);
    machine->loader = (Loader){.runs_old = machine->loader.runs_old, .timer = machine->loader.timer + 1};
    api_delete(world, machine);
    api_register(world, machine);
    return true;
}

bool fault_upgrade_from_kured(World *world, Machine *machine)
{
    if (!machine->runs_kured || machine->power == POWER_STOPPING ||
        (machine->kured_in_cycle && world->settings.lock_ttl))
        return false;
    machine->runs_kured = machine->kured_in_cycle = false;
    machine->truth.reboots_for_this_sentinel = machine->truth.requests = 0;
    machine->truth.needed_since = world->now;
    after(world, between(world, 0, 5 * SECONDS), machine, agents_start);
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
TOGGLE(reboots_late)
TOGGLE(budget_blocks)
TOGGLE(alert)
TOGGLE(hook_fails)
TOGGLE(label_refused)

#define TOGGLE_OF_PACKAGES(flag)                                               \
    static bool toggle_##flag([[maybe_unused]] World *world, Machine *machine) \
    {                                                                          \
        machine->packages.flag = !machine->packages.flag;                      \
        return true;                                                           \
    }
TOGGLE_OF_PACKAGES(check_fails)
TOGGLE_OF_PACKAGES(install_fails)
TOGGLE_OF_PACKAGES(install_hangs)
TOGGLE_OF_PACKAGES(install_refuses)
TOGGLE_OF_PACKAGES(install_does_nothing)

static bool move_archive_on(World *world, [[maybe_unused]] Machine *machine)
{
    installs_publish(world);
    return true;
}

static bool toggle_update_hold(World *world, Machine *machine)
{
    Lock *lock = &world->releases->lock;
    const char *digest = node_expected_update(&machine->node)->text;
    str_replace(&lock->held[UPDATES], lock->held[UPDATES] || !digest[0] ? NULL : digest);
    api_lock_changed(world, world->releases);
    return true;
}

#define FAULT(function, ...)             \
    {                                    \
#function, function, __VA_ARGS__ \
    }
static const struct {
    const char *name;
    Fault *strike;
    int weight;
    bool harms; /* It takes a node, its hook or its agent, so that the node may fail. */
    bool of_installs;
} FAULTS[] = {
    FAULT(wipe_lock, 10),
    FAULT(remove_one_slot, 3),
    FAULT(lock_manually, 2),
    FAULT(leave_old_kureds_entry, 1),
    FAULT(garble_lock, 1),
    FAULT(store_future_times, 3),
    FAULT(fault_kill_coordinator, 3),
    FAULT(add_coordinator, 4),
    FAULT(call_out_of_turn, 4),
    FAULT(toggle_refusal, 5, .harms = true),
    FAULT(toggle_label_refused, 3),
    FAULT(toggle_dry_run, 3, .harms = true),
    FAULT(toggle_pause, 3),
    FAULT(toggle_kernel_hold, 2),
    FAULT(toggle_kernel_approval, 2),
    FAULT(fault_toggle_hold, 2),
    FAULT(fault_toggle_approval, 5),
    FAULT(toggle_request, 2),
    FAULT(fault_toggle_cordon, 8),
    FAULT(touch_node, 8),
    FAULT(add_pod, 4),
    FAULT(add_pod_unseen, 4),
    FAULT(toggle_sentinel, 6),
    FAULT(cut_power, 2, .harms = true),
    FAULT(break_watches, 3),
    FAULT(delete_node, 1, .harms = true),
    FAULT(replace_node, 1, .harms = true),
    FAULT(fault_upgrade_from_kured, 8),
    FAULT(toggle_sentinel_sticks, 4),
    FAULT(toggle_sentinel_broken, 2),
    FAULT(toggle_inhibited, 3),
    FAULT(toggle_refuses_reboot, 3),
    FAULT(toggle_ignores_reboot, 2),
    FAULT(toggle_reboots_late, 2),
    FAULT(toggle_budget_blocks, 4),
    FAULT(toggle_alert, 2),
    FAULT(toggle_hook_fails, 2, .harms = true),
    FAULT(change_update, 6, .harms = true),
    FAULT(move_archive_on, 10, .of_installs = true),
    FAULT(toggle_update_hold, 6, .of_installs = true),
    FAULT(toggle_check_fails, 5, .of_installs = true),
    FAULT(toggle_install_hangs, 5, .of_installs = true),
    FAULT(toggle_install_refuses, 5, .of_installs = true),
    FAULT(toggle_install_fails, 5, .harms = true, .of_installs = true),
    FAULT(toggle_install_does_nothing, 4, .harms = true, .of_installs = true),
};

void fault_strike(World *world, Machine *machine)
{
    int total = 0;
    FOR_EACH (fault, FAULTS, ARRAY_SIZE(FAULTS))
        total += fault->of_installs && !world->weather.installs ? 0 : fault->weight;
    Usec pick = between(world, 0, total - 1);
    if (machine->registered)
        FOR_EACH (fault, FAULTS, ARRAY_SIZE(FAULTS)) {
            pick -= fault->weight;
            if (pick >= 0)
                continue;
            if (!(fault->harms && world->weather.harmless) && fault->strike(world, machine)) {
                TRACE(world, machine, "FAULT: %s", fault->name);
                world->totals->faults++;
            }
            return;
        }
}

void faults_continue(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    if (world->healed_at || world->weather.calm || world->weather.bad_update || world->weather.orderly ||
        world->weather.apps || world->weather.bad_package)
        return;
    fault_strike(world, &world->machines[between(world, 0, (Usec)world->count - 1)]);
    after(world, between(world, 0, 60 * SECONDS), NULL, faults_continue);
}

/* Holds each node as soon as it is in a cycle, and lets go as soon as it is not. Hooks veto from the start.
 */
void faults_nag(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    if (world->healed_at)
        return;
    FOR_EACH (machine, world->machines, world->count) {
        machine->hook_fails = machine->budget_blocks = true;
        machine->pods = 1;
        if (node_is_in_cycle(&machine->node) != strmap_has(&machine->node.labels, KEY_HOLD))
            fault_toggle_hold(world, machine);
    }
    after(world, 2 * SECONDS, NULL, faults_nag);
}
