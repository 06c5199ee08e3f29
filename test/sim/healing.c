/* The end of the faults, and how an operator then puts the cluster right. */
#include "world.h"

/* The operator of one release may be slow, and in a large cluster that must not hold up another. */
static bool other_release_is_busy(const World *world, const Machine *dead)
{
    if (world->weather.releases != RELEASES_APART || world->settings.max_unavailable.amount > 0 ||
        node_is_control_plane(&dead->node) || !dead->agents[0].machine)
        return false;
    if (!world->weather.large)
        return false;
    FOR_EACH (machine, world->machines, world->count)
        if (machine->agents[1].machine && progress_unsettled(world, machine))
            return true;
    return false;
}

static void resume_rollouts(World *world)
{
    FOR_EACH (release, world->releases, RELEASES)
        if (lock_halts(&release->lock, world->settings.max_failed_nodes)) {
            TRACE(world, NULL, "OPERATOR: resumes the rollout");
            failures_clear(&release->lock.failed);
            api_lock_changed(world, release);
        }
}

/* Only what the manual tells an operator to do. Stranded slots and cordons are left to the agents. */
static void operate(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    size_t cordoned = 0;
    resume_rollouts(world);
    kernels_forgive(world);
    installs_forgive(world);
    FOR_EACH (machine, world->machines, world->count) {
        Node *node = &machine->node;
        if (!machine->registered)
            continue;
        if (machine->dead) {
            if (other_release_is_busy(world, machine))
                continue;
            TRACE(world, machine, "OPERATOR: deletes the Node");
            api_delete(world, machine);
            world->excused_at = world->now;
        } else if (streq(node->condition.reason, reason_name(REASON_REBOOT_LOOP))) {
            TRACE(world, machine, "OPERATOR: resumes the node");
            node->history.consecutive_reboots = machine->truth.reboots_for_this_sentinel = 0;
            api_node_changed(world, machine);
        } else if (node->history.health.verdict == HEALTH_FAILED && node->record.state == RECORD_ABSENT &&
                   (node->history.health.recovers_at || node->history.health.blamed.count > 0)) {
            TRACE(world, machine, "OPERATOR: accepts the node");
            health_conclude(&node->history.health, HEALTH_ACCEPTED, 0);
            api_node_changed(world, machine);
        } else if (world->settings.require_approval && needs_reboot(machine) &&
                   !node_steering(node, KEY_APPROVED, 0).set) {
            fault_toggle_approval(world, machine);
        }
        /* kured never frees the slot of a deleted node. */
        if (world->now > world->healed_at + 10 * MINUTES && !machine->dead &&
            fault_upgrade_from_kured(world, machine))
            world->excused_at = world->now;
        if (machine->truth.operators_cordon && world->settings.max_unavailable.amount > 0 && ++cordoned > 1)
            fault_toggle_cordon(world, machine);
    }
    after(world, 1 * MINUTES, NULL, operate);
}

/* A policy that refuses the post-reboot label stays, since it must hold nothing up. */
void healing_begin(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    updates_require_halt(world);
    installs_require_hold(world);
    TRACE(world, NULL, "THE FAULTS STOP");
    world->healed_at = world->excused_at = world->now;
    FOR_EACH (release, world->releases, RELEASES) {
        free(TAKE(release->lock.paused));
        release->lock.unreadable = false;
        lock_remove(&release->lock, release->manual_lock, 0);
        release->manual_lock[0] = '\0';
        api_lock_changed(world, release);
    }

    FOR_EACH (machine, world->machines, world->count) {
        machine->sentinel_sticks = machine->sentinel_broken = machine->inhibited = machine->alert = false;
        machine->refuses_reboot = machine->ignores_reboot = machine->reboots_late = machine->budget_blocks =
            machine->hook_fails = false;
        Packages *packages = &machine->packages;
        packages->check_fails = packages->install_fails = packages->install_hangs =
            packages->install_refuses = packages->install_does_nothing = false;
        update_repair(world, machine);
        machine->refused_effects = 0;
        if (strmap_has(&machine->node.labels, KEY_HOLD))
            fault_toggle_hold(world, machine);
        FOR_EACH (agent, machine->agents, RELEASES)
            fault_set_dry_run(world, agent, false);
    }
    operate(world, NULL, NULL);
}
