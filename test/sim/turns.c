/* Pools, and P9: in orderly weather, nodes go in their order and nothing that cannot go holds them up. */
#include "calendar/calendar.h"
#include "world.h"

#define NEEDS_ARISE_WITHIN (15 * MINUTES)
#define PAUSE_ENDS_AFTER (20 * MINUTES)
/* A node whose agent was silent is passed over for some minutes after it is back. */
#define TRUSTED_AGAIN_AFTER (15 * MINUTES)
/* Long enough for a dead coordinator, and for a call to its node. */
#define LOCK_UNUSED_FOR_AT_MOST (2 * MINUTES)
/* A pool may get room between the call to a node of another and that node's answer. */
#define CALL_ANSWERED_WITHIN (1 * SECONDS)

Share pool_concurrency(const World *world, const char *pool)
{
    return streq(pool, "storage") && !world->weather.bad_update ? (Share){50, true}
                                                                : world->settings.concurrency;
}

Pools pools_seen_from(const Machine *machine)
{
    Error err;
    Pools pools = {0};
    strlist_add(&pools.names, "storage");
    strlist_add(&pools.names, "default");
    CLEANUP(free) char *selector = xasprintf(POOL_KEY "=%s", machine->pool ? machine->pool : "");
    ASSERT(selector_parse(selector, &pools.own.node_selector, &err) >= 0);
    return pools;
}

int pool_size(const World *world, const char *pool)
{
    int size = 0;
    FOR_EACH (machine, world->machines, world->count)
        size += streq(machine->pool, pool);
    return size;
}

static void need_reboot(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    machine_set_sentinel(world, machine, true);
}

static void lift_pause(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    free(TAKE(world->releases->lock.paused));
    api_lock_changed(world, world->releases);
}

static void kill_coordinators(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    if (world->healed_at)
        return;
    fault_kill_coordinator(world, world->machines);
    after(world, between(world, 6, 30) * MINUTES, NULL, kill_coordinators);
}

void turns_stage(World *world)
{
    if (calendar_is_open(world->settings.calendar, world->now)) {
        world->releases->lock.paused = xstrdup("until all wait");
        after(world, PAUSE_ENDS_AFTER, NULL, lift_pause);
    }
    FOR_EACH (machine, world->machines, world->count) {
        machine_set_sentinel(world, machine, false);
        after(world, between(world, 0, NEEDS_ARISE_WITHIN), machine, need_reboot);
        machine->hook_fails = hook_is_set(world->settings.hooks) && chance(world, 150);
        machine->sentinel_sticks = chance(world, 100);
        machine->inhibited = chance(world, 50);
        if (chance(world, 100))
            strmap_set(&machine->node.labels, KEY_HOLD, "true");
    }
    after(world, between(world, 0, 30 * MINUTES), NULL, kill_coordinators);
}

/* Nothing of its own is in the way, and it has yet to have a turn. */
static bool is_able(const Machine *machine, Usec time)
{
    const Truth *truth = &machine->truth;
    return machine->sentinel && truth->turns == 0 && !machine->inhibited &&
           !strmap_has(&machine->node.labels, KEY_HOLD) && time > truth->crashed_at + TRUSTED_AGAIN_AFTER;
}

static bool pool_is_full(const World *world, const Machine *waiter)
{
    int holders = 0;
    bool canary = false;
    FOR_EACH (machine, world->machines, world->count) {
        const Slot *slot = streq(machine->pool, waiter->pool) ? api_slot_of(world->releases, machine) : NULL;
        holders += slot != NULL;
        canary |= slot && slot->canary;
    }
    return canary ||
           holders >= share_of(pool_concurrency(world, waiter->pool), pool_size(world, waiter->pool));
}

void turns_observe(World *world)
{
    if (!world->weather.orderly || world->healed_at)
        return;
    const Lock *lock = &world->releases->lock;
    const Machine *able = NULL;
    /* No event marks the moment at which a window opens, or a node is trusted again. */
    Usec since = world->now - LOCK_UNUSED_FOR_AT_MOST;
    FOR_EACH (machine, world->machines, world->count) {
        able = is_able(machine, since) ? machine : able;
        if (machine->truth.turns == 0 && pool_is_full(world, machine))
            machine->truth.pool_full_at = world->now;
    }
    if (!able || lock->count > 0 || lock->paused || lock->held[KERNELS] ||
        lock_halts(lock, world->settings.max_failed_nodes) ||
        !calendar_is_open(world->settings.calendar, world->now))
        world->lock_used_at = world->now;
    if (world->lock_used_at < since && calendar_is_open(world->settings.calendar, since))
        breach(world, able, "P9: it could go, and the lock stays free");
}

static bool is_of_higher_tier(const Machine *a, const Machine *b)
{
    return a->priority != b->priority ? a->priority > b->priority
                                      : !node_is_control_plane(&a->node) && node_is_control_plane(&b->node);
}

static void check_against(World *world, Machine *machine, const Machine *other)
{
    Truth *truth = &machine->truth;
    unsigned bit = 1U << (other - world->machines);
    if (api_slot_of(world->releases, other) && is_of_higher_tier(other, machine))
        breach(world, machine, "P9: it starts while %s, of a higher tier, is in a cycle", other->name);
    if (!is_able(other, world->now))
        return;
    if (is_of_higher_tier(other, machine))
        breach(world, machine, "P9: it goes before %s, which is of a higher tier", other->name);

    bool alike = streq(machine->pool, other->pool) && !is_of_higher_tier(machine, other) &&
                 (!world->settings.topology_key || streq(strmap_get(&machine->node.labels, ZONE_KEY),
                                                         strmap_get(&other->node.labels, ZONE_KEY)));
    /* An agent learns of the need at its next look, if it runs. */
    if (alike && !other->truth.crashed_at &&
        other->truth.needed_since + world->settings.period + 2 * SKEW_MAX < truth->needed_since)
        breach(world, machine, "P9: it goes before %s, which has waited longer", other->name);
    bool had_room = other->truth.pool_full_at < world->now - CALL_ANSWERED_WITHIN;
    if ((truth->passed & bit) && (streq(machine->pool, other->pool) || had_room))
        breach(world, machine, "P9: it passes %s a second time", other->name);
    truth->passed |= bit;
}

void turns_on_slot(World *world, Machine *machine)
{
    if (!world->weather.orderly || world->healed_at || world->releases->lock.held[KERNELS])
        return;
    FOR_EACH (other, world->machines, world->count)
        if (other != machine)
            check_against(world, machine, other);
    machine->truth.turns++;
    world->totals->turns_in_order++;
}
