/* Ordinary life during a rollout, which must fail no node. */
#include "world.h"

#define PASSING_TAINT "example.com/busy:NoSchedule"

static void lift_taint(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    strmap_remove(&machine->node.taints, PASSING_TAINT);
    machine->untainted_at = world->now;
    if (machine->registered)
        api_node_changed(world, machine);
}

/* Two in a row would be one that stays. */
static void taint_for_a_while(World *world, Machine *machine)
{
    if (!machine->registered || strmap_has(&machine->node.taints, PASSING_TAINT) || world->weather.apps ||
        world->now < machine->untainted_at + 10 * MINUTES)
        return;
    TRACE(world, machine, "LIFE: a taint comes");
    strmap_set(&machine->node.taints, PASSING_TAINT, "{}");
    api_node_changed(world, machine);
    after(world, between(world, 0, 1 * MINUTES), machine, lift_taint);
}

void life_after_boot(World *world, Machine *machine)
{
    if (!world->weather.harmless)
        return;
    for (Usec restarts = between(world, -2, 2); restarts > 0; restarts--)
        after(world, machine->pod_starts_in + between(world, 0, 20 * SECONDS), machine, pod_crash);
    if (chance(world, 200))
        taint_for_a_while(world, machine);
    if (world->settings.health_checks.count > 0)
        machine->volume_heals_at =
            world->now + between(world, 0, chance(world, 100) ? 8 * MINUTES : 1 * MINUTES);
}

static void report_again(World *world, Machine *machine, Event *event)
{
    if (machine->power != POWER_UP || event->number != (unsigned)machine->boot || !machine->registered)
        return;
    machine->node.ready = true;
    api_node_changed(world, machine);
}

/* No kubelet can report meanwhile, so its Node looks bad until soon afterwards. */
static void lose_api_server(World *world)
{
    Usec length = between(world, 1, 10) * MINUTES;
    TRACE(world, NULL, "LIFE: the API server is away for %s", duration_text(length).text);
    world->api_back_at = world->now + length;
    world->totals->outages++;
    FOR_EACH (machine, world->machines, world->count) {
        if (machine->registered && machine->node.ready && machine->power == POWER_UP) {
            machine->node.ready = false;
            api_node_changed(world, machine);
            after(world, length + between(world, 0, 20 * SECONDS), machine, report_again)->number =
                (unsigned)machine->boot;
        }
    }
}

void life_goes_on(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    if (world->healed_at)
        return;
    App *app = &world->apps[between(world, 0, APPS - 1)];
    if (world->weather.apps && chance(world, 500))
        app_scale(world, app);
    else if (world->weather.apps)
        app_roll_out(world, app, chance(world, 400));
    else if (chance(world, 100) && world->now > world->api_back_at + 10 * MINUTES)
        lose_api_server(world);
    else
        taint_for_a_while(world, &world->machines[between(world, 0, (Usec)world->count - 1)]);
    after(world, between(world, 0, 3 * MINUTES), NULL, life_goes_on);
}
