/* Checks for updates and their installs, as the host's jobs do them, and the promises about those. */
#include "world.h"

#include "cycle/table.h"
#include "records/account.h"

#define VERSIONS_MOST 4

static Id digest_of_version(int version)
{
    Id digest;
    TEXT_FORMAT(digest.text, "%012d", version);
    return digest;
}

static bool brings_kernel(const World *world, int version)
{
    return !world->weather.bad_package && (world->seed / 7 + (uint64_t)version) % 2;
}

bool installs_are_due(const Machine *machine)
{
    return machine->packages.published > machine->packages.installed;
}

void installs_publish(World *world)
{
    FOR_EACH (machine, world->machines, world->count)
        machine->packages.published += machine->packages.published < VERSIONS_MOST;
}

static Answer check_for_updates(const World *world, const Agent *agent, bool refreshes)
{
    Packages *packages = &agent->machine->packages;
    if (packages->check_fails)
        return ANSWER_ERROR;
    packages->listed = refreshes ? packages->published : packages->listed;
    CLEAR(sighting_clear) Sighting seen = {.refreshed = refreshes};
    if (packages->listed > packages->installed) {
        seen.update = digest_of_version(packages->listed);
        strlist_add(&seen.packages, "tool=2");
        if (brings_kernel(world, packages->listed))
            strlist_add(&seen.kernels, NEW_KERNEL);
    }
    cycle_saw(agent->cycle, CHECK_UPDATES, &seen);
    return ANSWER_YES;
}

static void end_install(World *world, Machine *machine, Event *event)
{
    Packages *packages = &machine->packages;
    if (event->number != (unsigned)machine->boot || machine->power == POWER_DOWN)
        return;
    if (packages->install_hangs) {
        after(world, 30 * SECONDS, machine, end_install)->number = event->number;
        return;
    }
    bool is_bad = !world->healed_at && world->weather.bad_package;
    bool fails = packages->install_fails || (is_bad && world->weather.bad_package == PACKAGE_FAILS);
    TRACE(world, machine, "THE INSTALL %s", fails ? "FAILS" : "ENDS");
    packages->outcome = fails ? INSTALL_FAILED : INSTALL_DONE;
    world->totals->installs_failed += fails;
    if (fails)
        return;
    if (!packages->install_does_nothing)
        packages->installed = packages->version;
    if (brings_kernel(world, packages->version))
        machine_set_sentinel(world, machine, true);
    machine->pod_broken |= is_bad;
    pods_changed(world, machine, NULL);
}

static void restart_runtime(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    if (machine->agents->cycle)
        agent_crash(world, machine->agents);
}

static void lose_power(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    machine_go_down(world, machine, NULL);
}

static void run_install(World *world, Machine *machine)
{
    const Weather *weather = &world->weather;
    Usec takes = between(world, 0, chance(world, 100) ? 6 * MINUTES : 30 * SECONDS);
    machine->packages.outcome = INSTALL_RUNS;
    machine->packages.boot = machine->boot;
    after(world, takes, machine, end_install)->number = (unsigned)machine->boot;
    if (!world->healed_at && chance(world, 200)) {
        after(world, between(world, 0, takes), machine, restart_runtime);
        world->totals->installs_found_again++;
    }
    if (!world->healed_at && !weather->calm && !weather->harmless && !weather->bad_package &&
        chance(world, 100))
        after(world, between(world, 0, takes), machine, lose_power);
}

static void begin_install(World *world, Machine *machine, const Subjects *subjects)
{
    Packages *packages = &machine->packages;
    Id listed = digest_of_version(packages->listed);
    /* One that a power cut has ended may have lost its record too, along with the Node. */
    if (packages->outcome == INSTALL_RUNS && packages->is_open &&
        (packages->boot == machine->boot || packages->cycle == machine->node.record.cycle))
        breach(world, machine, "update: it starts a second install");
    packages->cycle = subjects->cycle;
    packages->is_open = true;
    if (!streq(subjects->names.items[0], "install") || packages->install_refuses ||
        !id_equal(&listed, &subjects->update)) {
        packages->outcome = INSTALL_UNTOUCHED;
        world->totals->installs_untouched++;
        return;
    }

    TRACE(world, machine, "THE INSTALL OF %d BEGINS", packages->listed);
    const Usec *true_at = machine->truth.true_at;
    if (machine->node.record.cycle != subjects->cycle || !machine->node.record.install_began)
        breach(world, machine, "update: it installs without having committed to that");
    if (world->now > usec_min(true_at[PREMISE_DRAINED], true_at[PREMISE_CORDONED]) + 2 * MINUTES)
        breach(world, machine, "update: it installs on a node that is not drained");
    world->totals->installs++;
    packages->version = packages->listed;
    run_install(world, machine);
}

static Answer install(World *world, const Agent *agent, const Subjects *subjects)
{
    Machine *machine = agent->machine;
    Packages *packages = &machine->packages;
    /* Only the stale weather shows an agent a cycle from before its last. */
    if (subjects->cycle < packages->cycle)
        return ANSWER_ERROR;
    if (subjects->cycle != packages->cycle) {
        begin_install(world, machine, subjects);
    } else if (packages->outcome == INSTALL_RUNS && packages->boot != machine->boot) {
        world->totals->installs_repaired++;
        run_install(world, machine);
    }
    if (packages->outcome == INSTALL_RUNS)
        return ANSWER_NONE;
    cycle_saw(agent->cycle, CHECK_INSTALLED,
              &(Sighting){.untouched = packages->outcome == INSTALL_UNTOUCHED});
    return packages->outcome == INSTALL_DONE ? ANSWER_YES : ANSWER_NO;
}

Answer installs_run_job(World *world, const Agent *agent, Check check)
{
    const Packages *packages = &agent->machine->packages;
    CLEAR(subjects_clear) Subjects subjects = cycle_check_subjects(agent->cycle, check);
    if (!world->healed_at && chance(world, world->weather.lost))
        return ANSWER_ERROR;
    if (check == CHECK_UPDATES)
        return check_for_updates(world, agent, streq(subjects.names.items[0], "check"));
    if (check == CHECK_PATCHED)
        return packages->check_fails                      ? ANSWER_ERROR
               : packages->installed >= packages->version ? ANSWER_YES
                                                          : ANSWER_NO;
    return subjects.cycle ? install(world, agent, &subjects) : ANSWER_ERROR;
}

static bool state_is_whole(const Machine *machine)
{
    const Packages *packages = &machine->packages;
    return !packages->is_open || packages->cycle != machine->node.record.cycle ||
           packages->outcome == INSTALL_DONE || packages->outcome == INSTALL_UNTOUCHED;
}

void installs_on_request(World *world, const Machine *machine)
{
    if (!state_is_whole(machine))
        breach(world, machine, "update: it reboots although its install has not passed");
    world->totals->reboots_after_installs += machine->node.record.installed != 0;
}

static bool has_passed_in_pool(const World *world, const Machine *machine, int version)
{
    FOR_EACH (other, world->machines, world->count)
        if (streq(other->pool, machine->pool) && other->packages.passed & 1U << version)
            return true;
    return false;
}

static void on_commit(World *world, Machine *machine, const CycleRecord *record)
{
    int version = (int)strtol(record->update.text, NULL, 10), reached = 1;
    if (world->settings.canary_soak && !record->canary && !has_passed_in_pool(world, machine, version))
        breach(world, machine, "P7: it is no canary, although its update has not passed in its pool");
    FOR_EACH (other, world->machines, world->count)
        reached += other != machine && other->packages.version;
    if (world->weather.bad_package && !world->healed_at && reached > updates_bound(world))
        breach(world, machine, "P7: a bad package reaches %d nodes", reached);
    promises_on_middle(world, machine);
}

void installs_on_patch(World *world, Machine *machine, const NodePatch *patch)
{
    const CycleRecord *old = &machine->node.record, *new = &patch->record;
    const Health *health = &patch->history.health;
    Packages *packages = &machine->packages;
    if ((patch->record_edit == EDIT_REMOVE || patch->cordon_edit == EDIT_REMOVE) && !state_is_whole(machine))
        breach(world, machine, "update: it is restored although its install has not passed");
    if (patch->record_edit == EDIT_REMOVE) {
        packages->is_open = false;
        world->totals->reboots_put_off += old->installed && health->untested;
    }
    if (new->install_began && !old->install_began)
        on_commit(world, machine, new);
    if (new->installed && !old->installed && world->settings.lock_ttl)
        machine->truth.given_up_at = new->expires - SKEW_MAX;

    if (!health->update.text[0] || !health->passed || machine->node.history.health.passed)
        return;
    if (packages->installed < packages->version)
        breach(world, machine, "P7: it passes without having its update");
    packages->passed |= 1U << packages->version;
}

void installs_on_lock_write(World *world, const Agent *agent, const Lock *lock)
{
    const Lock *old = &agent->release->lock;
    if (old->held[UPDATES] && !after_prefix(lock->held[UPDATES], old->held[UPDATES]))
        breach(world, agent->machine, "update: it lifts a hold");
    /* An agent that is shown a Node from before its cycle frees its slot, and the record then stands in. */
    if (world->weather.stale)
        return;
    FOR_EACH (machine, world->machines, world->count) {
        const Slot *slot = api_slot_of(agent->release, machine);
        if (slot && machine->packages.outcome == INSTALL_RUNS &&
            machine->node.record.cycle == slot->created && machine->packages.cycle == slot->created &&
            !lock_find(lock, slot->node, slot->created))
            breach(world, machine, "update: its slot is freed during its install");
    }
}

void installs_require_hold(World *world)
{
    const Lock *lock = &world->releases->lock;
    int failed = 0;
    FOR_EACH (machine, world->machines, world->count)
        failed += machine->packages.version && machine->node.history.health.verdict == HEALTH_FAILED;
    if (!world->weather.bad_package ||
        failed <= (world->settings.canary_soak ? 0 : world->settings.max_failed_nodes))
        return;
    if (!lock_halts(lock, world->settings.max_failed_nodes) || !lock->held[UPDATES])
        breach(world, NULL, "P7: a bad package has not halted the rollout, or is not held");
    world->totals->bad_packages_held++;
}

/* As "rota restore" does. */
static void restore(World *world, Machine *machine)
{
    const Node *node = &machine->node;
    CLEAR(node_patch_clear) NodePatch patch = node_patch_for(node);
    History *history = node_patch_history(&patch, node);
    undo_cycle(node, &patch);
    account_end_cycle(history, node->record.cycle, 0);
    account_conclude(history, HEALTH_ACCEPTED, 0, world->now);
    machine->truth.rotas_cordon = machine->packages.is_open = false;
    api_patch(world, machine, &patch);
}

void installs_forgive(World *world)
{
    if (world->releases->lock.held[UPDATES]) {
        TRACE(world, NULL, "OPERATOR: lifts the hold of the update");
        free(TAKE(world->releases->lock.held[UPDATES]));
        api_lock_changed(world, world->releases);
    }
    FOR_EACH (machine, world->machines, world->count) {
        Node *node = &machine->node;
        Health *health = &node->history.health;
        if (!machine->registered || !health_blames_update(health))
            continue;
        if (node_has_failed_in_cycle(node) && !node->record.installed) {
            TRACE(world, machine, "OPERATOR: mends the host, and restores the node");
            restore(world, machine);
            world->excused_at = world->now;
        } else if (node->record.state == RECORD_ABSENT && installs_are_due(machine)) {
            TRACE(world, machine, "OPERATOR: resumes the node");
            health->update = (Id){0};
            if (health->verdict == HEALTH_FAILED)
                health_conclude(health, HEALTH_ACCEPTED, 0);
            api_node_changed(world, machine);
            world->excused_at = world->now;
        }
    }
}
