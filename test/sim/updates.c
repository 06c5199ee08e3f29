/* Updates that break a node, the pods that show it, and P7. */
#include "world.h"

#define DAEMON "kube-system/cni"

static void break_pod(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    machine->pod_broken = !world->healed_at;
}

void update_booted(World *world, Machine *machine)
{
    machine->booted_at = world->now;
    machine->pod_starts_in = between(world, 0, chance(world, 900) ? 20 * SECONDS : 2 * MINUTES);
    machine->pod_broken = machine->update == UPDATE_BREAKS_POD || machine->update == UPDATE_LOSES_NODE;
    machine->verify_fails = machine->update == UPDATE_FAILS_HOOK;
    /* Only a soak finds this one. */
    if (world->weather.bad_update == UPDATE_BREAKS_POD && machine->pod_broken &&
        world->settings.canary_soak && !world->settings.lock_ttl && chance(world, 500)) {
        machine->pod_broken = false;
        after(world, world->settings.canary_soak - 5 * SECONDS, machine, break_pod);
    }
    if (machine->update != UPDATE_LOSES_NODE)
        return;
    machine->update = UPDATE_NEVER_BOOTS;
    after(world, between(world, 0, 15 * SECONDS), machine, machine_go_down)->number = (unsigned)machine->boot;
}

bool pod_is_up(const World *world, const Machine *machine)
{
    return machine->power != POWER_DOWN && !machine->pod_broken &&
           world->now >= machine->booted_at + machine->pod_starts_in;
}

/* The kubelet reports the old container as Ready until it has looked. */
static SystemPod pod_as_reported(const World *world, const Machine *machine, const char *key)
{
    bool stale =
        machine->boot > 1 && world->now < machine->booted_at + usec_min(machine->pod_starts_in, 8 * SECONDS);
    SystemPod pod = {.ready = stale ? machine->pod_was_up : pod_is_up(world, machine),
                     .started = stale ? world->start - 1 * HOURS : machine->booted_at};
    TEXT_COPY(pod.key, key);
    TEXT_COPY(pod.name, key);
    TEXT_COPY(pod.node, machine->name);
    TEXT_FORMAT(pod.container, "%d", stale ? machine->pod_was_up_in : machine->boot);
    return pod;
}

SystemPods list_system_pods(const World *world, const Machine *asker, Check check)
{
    SystemPods pods = {0};
    FOR_EACH (machine, world->machines, world->count) {
        bool is_static = node_is_control_plane(&machine->node);
        if (check == CHECK_OWN_PODS ? machine != asker : machine == asker || !is_static)
            continue;
        char key[64];
        TEXT_FORMAT(key, STATIC_POD_PREFIX "kube-system/etcd-%s", machine->name);
        SystemPod pod = pod_as_reported(world, machine, is_static ? key : DAEMON);
        system_pods_add(&pods, &pod);
    }
    return pods;
}

static int count_reached(const World *world)
{
    int reached = 0;
    FOR_EACH (machine, world->machines, world->count)
        reached += machine->boot > 1 || machine->power != POWER_UP;
    return reached;
}

void updates_on_request(World *world, const Machine *machine)
{
    const Settings *settings = &world->settings;
    if (!world->weather.bad_update || world->healed_at || machine->power != POWER_STOPPING)
        return;
    int reached = count_reached(world);
    int concurrency = settings->concurrency.amount;
    int bound = settings->canary_soak ? 1 : settings->max_failed_nodes + concurrency;
    if (reached > bound)
        breach(world, machine, "P7: a bad update reaches %d nodes", reached);
    if (settings->canary_soak)
        world->totals->canaries_failed++;
    else
        world->totals->updates_at_bound[world->weather.bad_update][concurrency - 1] += reached == bound;
}

/* Without a TTL, a node that is gone keeps its slot, and that stops the rollout instead. */
void updates_require_halt(World *world)
{
    Update update = world->weather.bad_update;
    bool keeps_slot =
        !world->settings.lock_ttl && (update == UPDATE_NEVER_BOOTS || update == UPDATE_LOSES_NODE);
    /* Crashes may have kept the update from enough nodes. */
    bool too_many =
        count_reached(world) > (world->settings.canary_soak ? 0 : world->settings.max_failed_nodes);
    if (update && too_many && !keeps_slot &&
        !lock_halts(&world->releases->lock, world->settings.max_failed_nodes))
        breach(world, NULL, "P7: a bad update does not halt the rollout");
}

void updates_on_patch(World *world, const Machine *machine, const NodePatch *patch)
{
    const Health *old = &machine->node.history.health, *new = &patch->history.health;
    bool changes =
        patch->history_edit == EDIT_SET && (old->verdict != new->verdict || old->cycle != new->cycle);
    if (!changes)
        return;
    world->totals->verdicts[new->verdict]++;
    bool listed = old->cycle == new->cycle ? old->pods.count > 0 : machine->node.record.pods.count > 0;
    if ((new->verdict == HEALTH_PASSED || new->verdict == HEALTH_RECOVERED) && listed &&
        machine->power == POWER_UP && !pod_is_up(world, machine))
        breach(world, machine, "P7: it counts as healthy although its pod is not back");
}
