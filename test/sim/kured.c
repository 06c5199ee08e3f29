/* A model of kured on the same lock. It knows nothing of cycle records, and drops rota's part of every entry
 * that it rewrites. */
#include "world.h"

static void write_lock(World *world)
{
    FOR_EACH (slot, world->releases->lock.slots, world->releases->lock.count) {
        Slot plain = {.node = TAKE(slot->node),
                      .created = slot->created,
                      .ttl = slot->ttl,
                      .unschedulable = slot->unschedulable};
        slot_clear(slot);
        *slot = plain;
    }
    api_lock_changed(world, world->releases);
}

static void finish(World *world, Machine *machine)
{
    TRACE(world, machine, "kured uncordons and releases");
    machine->kured_in_cycle = false;
    machine->node.unschedulable = machine->truth.operators_cordon;
    api_node_changed(world, machine);
    if (!lock_find(&world->releases->lock, machine->name, machine->kured_created))
        return;
    lock_remove(&world->releases->lock, machine->name, machine->kured_created);
    write_lock(world);
}

static void try_to_start(World *world, Machine *machine)
{
    Lock *lock = &world->releases->lock;
    FOR_EACH (slot, lock->slots, lock->count)
        if (slot_is_manual(slot))
            return;
    FOR_EACH (slot, lock->slots, lock->count)
        if (lock->count >= (size_t)world->settings.concurrency.amount && world->now >= slot_expiry(slot)) {
            lock_remove(lock, slot->node, slot->created);
            break;
        }
    if (lock->count >= (size_t)world->settings.concurrency.amount)
        return;

    TRACE(world, machine, "kured takes a slot and drains");
    lock_put(lock, (Slot){.node = xstrdup(machine->name),
                          .created = world->now,
                          .ttl = world->settings.lock_ttl,
                          .unschedulable = machine->node.unschedulable});
    write_lock(world);
    machine->kured_in_cycle = true;
    machine->kured_boot = machine->boot;
    machine->kured_created = world->now;
    machine->node.unschedulable = true;
    machine->pods = 0;
    api_node_changed(world, machine);
}

void kured_tick(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    if (!machine->runs_kured || machine->dead)
        return;
    after(world, between(world, 5, 25) * SECONDS, machine, kured_tick);
    if (machine->power != POWER_UP || !id_equal(&machine->node.boot_id, &machine->boot_id))
        return;

    if (!machine->kured_in_cycle && machine->sentinel)
        try_to_start(world, machine);
    else if (machine->kured_in_cycle && machine->kured_boot != machine->boot)
        finish(world, machine);
    else if (machine->kured_in_cycle)
        machine_ask_reboot(world, machine, world->releases);
}
