/* Updates that break a node, and P7. */
#include "world.h"

static bool still_applies(const World *world, const Machine *machine, const Event *event)
{
    return !world->healed_at && event->number == (unsigned)machine->boot && machine->power == POWER_UP;
}

static void break_pod(World *world, Machine *machine, Event *event)
{
    machine->pod_broken |= still_applies(world, machine, event);
    pods_changed(world, machine, NULL);
}

static void crash_again_and_again(World *world, Machine *machine, Event *event)
{
    if (!still_applies(world, machine, event))
        return;
    pod_crash(world, machine, NULL);
    after(world, between(world, 3, 4) * SECONDS, machine, crash_again_and_again)->number = event->number;
}

/* What goes wrong only once the node takes pods again. */
static void strike_late(World *world, Machine *machine, Event *event)
{
    if (!still_applies(world, machine, event))
        return;
    TRACE(world, machine, "THE UPDATE STRIKES");
    if (machine->runs == UPDATE_PANICS) {
        machine_go_down(world, machine, NULL);
        machine->node.ready = false;
    } else if (machine->runs == UPDATE_STOPS_KUBELET) {
        machine->node.ready = false;
    } else {
        break_pod(world, machine, event);
    }
    if (machine->runs == UPDATE_CUTS_NETWORK ||
        (machine->runs == UPDATE_STOPS_KUBELET && chance(world, 500))) {
        machine->cut_off = true;
        agents_stop(machine);
    }
    if (machine->registered)
        api_node_changed(world, machine);
}

void update_booted(World *world, Machine *machine)
{
    Update update = machine->runs = machine->loader.runs_old ? UPDATE_GOOD : machine->update;
    machine->booted_at = world->now;
    machine->cut_off = false;
    machine->pod_restarts++;
    machine->pod_starts_in = between(world, 0, chance(world, 900) ? 20 * SECONDS : 2 * MINUTES);
    machine->pod_broken =
        update == UPDATE_BREAKS_POD || update == UPDATE_LOSES_NODE || update == UPDATE_DISPLACES_POD;
    machine->verify_fails = update == UPDATE_FAILS_HOOK;
    pods_follow_boot(world, machine);
    life_after_boot(world, machine);
    /* Only a soak finds this one. */
    if (world->weather.bad_update == UPDATE_BREAKS_POD && machine->pod_broken &&
        world->settings.canary_soak && !world->settings.lock_ttl && chance(world, 500)) {
        machine->pod_broken = false;
        after(world, world->settings.canary_soak - 5 * SECONDS, machine, break_pod)->number =
            (unsigned)machine->boot;
    }
    if (update == UPDATE_CRASHES_POD) {
        machine->pod_starts_in = 0;
        after(world, 2 * SECONDS, machine, crash_again_and_again)->number = (unsigned)machine->boot;
    }
    if (update != UPDATE_LOSES_NODE)
        return;
    machine->update = UPDATE_NEVER_BOOTS;
    after(world, between(world, 0, 15 * SECONDS), machine, machine_go_down)->number = (unsigned)machine->boot;
}

void update_report(const Machine *machine, Node *node)
{
    node->kernel = id_from(machine->loader.runs_old || machine->runs == UPDATE_KEEPS_OLD_KERNEL ? OLD_KERNEL
                                                                                                : NEW_KERNEL);
    strlist_clear(&node->resources);
    if (machine->runs != UPDATE_LOSES_GPU)
        strlist_add(&node->resources, "example.com/gpu");
    if (machine->runs == UPDATE_TAINTS_NODE)
        strmap_set(&node->taints, UPDATES_TAINT, "{}");
    else
        strmap_remove(&node->taints, UPDATES_TAINT);
}

void update_repair(World *world, Machine *machine)
{
    bool stopped = machine->runs == UPDATE_STOPS_KUBELET && machine->power == POWER_UP;
    machine->verify_fails = machine->cut_off = false;
    machine->pod_starts_in = machine->pod_broken ? world->now - machine->booted_at : machine->pod_starts_in;
    machine->pod_broken = false;
    machine->update = machine->runs = UPDATE_GOOD;
    pods_changed(world, machine, NULL);
    after(world, 0, machine, agents_start);
    if (!machine->registered || !id_equal(&machine->node.boot_id, &machine->boot_id))
        return;
    machine->node.ready |= stopped;
    update_report(machine, &machine->node);
    api_node_changed(world, machine);
}

static bool was_reached(const Machine *machine)
{
    return machine->boot > 1 || machine->power != POWER_UP;
}

static bool has_failed(const World *world, const Machine *machine)
{
    return failures_find(&world->releases->lock.failed, &machine->node.uid);
}

/* Only a pod that lands on an updated node can show that applications do not start there. */
static bool applications_could_tell(const World *world)
{
    FOR_EACH (machine, world->machines, world->count)
        if (machine->runs == UPDATE_BREAKS_APPS && machine->pods > 0 && !has_failed(world, machine))
            return true;
    return false;
}

static int count_reached(const World *world)
{
    int reached = 0;
    FOR_EACH (machine, world->machines, world->count)
        reached += was_reached(machine);
    return reached;
}

int updates_bound(const World *world)
{
    const Settings *settings = &world->settings;
    int pools = world->weather.pools ? 2 : 1;
    return settings->canary_soak ? pools : settings->max_failed_nodes + pools * settings->concurrency.amount;
}

void updates_on_request(World *world, const Machine *machine)
{
    const Settings *settings = &world->settings;
    Update update = world->weather.bad_update;
    if (!update || world->healed_at || machine->power != POWER_STOPPING || kernels_go_back(machine))
        return;
    int reached = count_reached(world), bound = updates_bound(world);
    if (reached > bound && update == UPDATE_BREAKS_APPS && !applications_could_tell(world))
        world->totals->updates_untested++;
    else if (reached > bound)
        breach(world, machine, "P7: a bad update reaches %d nodes", reached);
    if (settings->canary_soak)
        world->totals->canaries_failed[update]++;
    else
        world->totals->updates_played[update][settings->concurrency.amount - 1][world->weather.pools]++;
    if (!settings->canary_soak && !world->weather.pools)
        world->totals->updates_at_bound[update][settings->concurrency.amount - 1] += reached == bound;
}

/* Without a TTL, a node that is gone keeps its slot, and that stops the rollout instead. */
static bool lost_node_keeps_slot(const World *world)
{
    if (!world->settings.lock_ttl)
        FOR_EACH (machine, world->machines, world->count)
            if ((machine->dead || machine->cut_off || !machine->node.ready) &&
                api_slot_of(world->releases, machine))
                return true;
    return false;
}

/* A node that is cut off is counted by the next one, which has to watch it for the timeout without a restart.
 * Until then that one waits, and so the rollout does. */
static bool nobody_could_judge(const World *world)
{
    bool cut_off = false, judge_crashed = false;
    FOR_EACH (machine, world->machines, world->count) {
        cut_off |= machine->cut_off && !has_failed(world, machine);
        judge_crashed |= !was_reached(machine) &&
                         world->now < machine->truth.crashed_at + 2 * world->settings.daemonset_ready_timeout;
    }
    return cut_off && judge_crashed;
}

void updates_require_halt(World *world)
{
    Update update = world->weather.bad_update;
    /* The hold of the kernel stops such a rollout, often before enough nodes have failed to halt it. */
    if (update && world->settings.trial_boot) {
        kernels_require_return(world);
        return;
    }
    int reached = count_reached(world);
    /* Crashes may have kept the update from enough nodes. */
    bool too_many = reached > (world->settings.canary_soak ? 0 : world->settings.max_failed_nodes);
    bool untested = update == UPDATE_BREAKS_APPS && !applications_could_tell(world);
    if (update && too_many && !untested && !lost_node_keeps_slot(world) && !nobody_could_judge(world) &&
        !lock_halts(&world->releases->lock, world->settings.max_failed_nodes))
        breach(world, NULL, "P7: a bad update does not halt the rollout");
}

void updates_on_failure(World *world, const Machine *machine, const char *cause)
{
    if (world->weather.harmless)
        breach(world, machine, "P7: a good update fails a node: %s", cause);
}

/* What an agent cannot miss, however old its lists may be. */
static const char *plain_damage(const World *world, const Machine *machine, const Health *health)
{
    bool pod_is_owed = baseline_has_system_pod(&health->baseline, system_pod_key(machine).text);
    bool broke_at_boot =
        machine->runs == UPDATE_DISPLACES_POD ||
        (machine->pod_broken && machine->runs == UPDATE_BREAKS_POD && !world->settings.canary_soak);
    if (pod_is_owed && (broke_at_boot || world->now < machine->booted_at + machine->pod_starts_in))
        return "its pod is not back";
    if (machine->runs == UPDATE_KEEPS_OLD_KERNEL && health->expected_kernel.text[0])
        return "it runs its old kernel";
    if (health->baseline.taken && !digests_have(&health->baseline.unhealthy, DIGEST_OF(machine->name)) &&
        world->now < machine->volume_heals_at && health->verdict == HEALTH_PENDING)
        return "its volume has not healed";
    return NULL;
}

void updates_on_patch(World *world, const Machine *machine, const NodePatch *patch)
{
    const Health *old = &machine->node.history.health, *new = &patch->history.health;
    bool striker = machine->runs == UPDATE_STOPS_KUBELET || machine->runs == UPDATE_PANICS ||
                   machine->runs == UPDATE_CUTS_NETWORK;
    if (striker && patch->record_edit == EDIT_REMOVE && patch->history.restored)
        after(world, usec_max(usec_min(patch->history.restored - world->now, 0) + 3 * SECONDS, 0),
              (Machine *)machine, strike_late)
            ->number = (unsigned)machine->boot;
    if (patch->history_edit != EDIT_SET || (old->verdict == new->verdict && old->cycle == new->cycle))
        return;
    world->totals->verdicts[new->verdict]++;
    if (new->verdict == HEALTH_FAILED)
        updates_on_failure(world, machine, new->cause);
    const char *damage = plain_damage(world, machine, old);
    if ((new->verdict == HEALTH_PASSED || new->verdict == HEALTH_RECOVERED) && damage &&
        machine->power == POWER_UP && id_equal(&new->boot_id, &machine->boot_id))
        breach(world, machine, "P7: it counts as healthy although %s", damage);
}
