/* The machines and their kubelets. */
#include "world.h"

static void name_boot(Machine *machine)
{
    TEXT_FORMAT(machine->boot_id.text, "%s-boot-%d", machine->name, ++machine->boot);
}

void machine_set_sentinel(World *world, Machine *machine, bool asks)
{
    if (asks && !machine->sentinel)
        machine->truth.needed_since = world->now;
    machine->sentinel = asks;
}

void machine_create(World *world, Machine *machine)
{
    TEXT_FORMAT(machine->name, "n%td", machine - world->machines + 1);
    name_boot(machine);
    machine->pods = world->weather.apps ? 0 : (int)between(world, 0, 3);
    machine->runs_kured = world->weather.kured && chance(world, 500);
    bool second = world->weather.releases != ONE_RELEASE && (machine - world->machines) % 2;
    for (int i = 0; i < RELEASES; i++)
        if (world->weather.releases == RELEASES_OVERLAP || i == second)
            machine->agents[i] = (Agent){machine, &world->releases[i],
                                         .dry_run = i == 1 && world->weather.releases == RELEASES_OVERLAP &&
                                                    chance(world, 500)};
    if (world->weather.pools)
        machine->pool = chance(world, 400) ? "storage" : "default";
    machine->priority = world->seed % 3 == 0 && chance(world, 400) ? (int)between(world, -1, 2) : 0;
    machine->update = world->weather.bad_update;
    machine->loader = (Loader){.runs_old = true, .old_kernel_is_gone = chance(world, 30)};
    machine_set_sentinel(world, machine,
                         machine->update || (!world->weather.bad_package &&
                                             chance(world, world->weather.installs ? 200 : 850)));
    api_register(world, machine);
    machine->node.unschedulable = machine->truth.operators_cordon =
        !world->weather.orderly && !world->weather.apps && !machine->update && chance(world, 100);
    after(world, between(world, 0, 2 * SECONDS), machine, machine->runs_kured ? kured_tick : agents_start);
}

static void kubelet_reports(World *world, Machine *machine, Event *event)
{
    if (machine->power != POWER_UP || event->number != (unsigned)machine->boot || !machine->registered)
        return;
    machine->node.ready = true;
    machine->node.boot_id = machine->boot_id;
    update_report(machine, &machine->node);
    api_node_changed(world, machine);
}

static void boot(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    if (machine->dead)
        return;
    name_boot(machine);
    TRACE(world, machine, "boots");
    machine->power = POWER_UP;
    machine->inhibited = false;
    loader_boot(world, machine);
    update_booted(world, machine);
    machine_set_sentinel(world, machine, machine->sentinel && machine->sentinel_sticks);
    after(world, between(world, 0, 5 * SECONDS), machine, kubelet_reports)->number = (unsigned)machine->boot;
    after(world, between(world, 0, 5 * SECONDS), machine, agents_start);
}

void machine_go_down(World *world, Machine *machine, Event *event)
{
    if (machine->power == POWER_DOWN || (event && event->number != (unsigned)machine->boot))
        return;
    machine->pod_was_up = pod_is_up(world, machine);
    machine->pod_was_up_in = machine->boot;
    machine->power = POWER_DOWN;
    machine->dead |= machine->update == UPDATE_NEVER_BOOTS && !machine->loader.pinned;
    agents_stop(machine);
    TRACE(world, machine, "goes down%s", machine->dead ? ", for good" : "");

    /* In a quick reboot the Node stays Ready. */
    Usec downtime = chance(world, 100) ? between(world, 1, 6) * MINUTES : between(world, 2, 40) * SECONDS;
    if (machine->registered && (machine->dead || downtime > 20 * SECONDS)) {
        machine->node.ready = false;
        api_node_changed(world, machine);
    }
    after(world, downtime, machine, boot);
}

bool machine_ask_reboot(World *world, Machine *machine, const Release *release)
{
    /* A system that is shutting down may refuse anything. */
    bool refused = machine->refuses_reboot || (machine->power == POWER_STOPPING && chance(world, 500));
    bool happens = !refused && !machine->ignores_reboot && machine->power == POWER_UP;
    TRACE(world, machine, "ASKS FOR THE REBOOT%s",
          refused   ? ", and is refused"
          : happens ? ""
                    : ", to no effect");

    Truth *truth = &machine->truth;
    truth->requests++;
    truth->request_failed = machine->power == POWER_UP && !happens && !machine->runs_kured;
    if (happens) {
        world->totals->reboots++;
        world->totals->harmless_reboots += world->weather.harmless;
        machine->power = POWER_STOPPING;
        truth->out = true;
        truth->release = release;
        truth->cycles = (Rate){0};
        truth->out_boot = machine->boot;
        truth->reboots_for_this_sentinel +=
            machine->sentinel && !strmap_has(&machine->node.labels, KEY_REQUESTED);
        const Slot *slot = api_slot_of(release, machine);
        Usec created = machine->runs_kured && slot ? slot->created : machine->node.record.cycle;
        truth->given_up_at = world->settings.lock_ttl ? created + world->settings.lock_ttl - SKEW_MAX : NEVER;
        bool late = machine->reboots_late && !machine->runs_kured;
        Usec delay = between(world, 0, chance(world, 200) ? 60 * SECONDS : 1 * SECONDS);
        after(world, delay + (late ? world->settings.reboot_timeout : 0), machine, machine_go_down)->number =
            (unsigned)machine->boot;
    }
    promises_on_request(world, machine, release);
    return !refused;
}
