/* Boot loaders, held kernels and trial boots, and P10. */
#include "world.h"

static void on_timer(World *world, Machine *machine, Event *event)
{
    Loader *loader = &machine->loader;
    if (event->number != loader->timer || machine->power != POWER_UP)
        return;
    TRACE(world, machine, "THE HOST'S TIMER ENDS THE TRIAL");
    const Health *health = &machine->node.history.health;
    if (world->weather.calm)
        breach(world, machine, "P10: the timer reboots a node whose agent is at work");
    if (health->verdict == HEALTH_PASSED && id_equal(&health->boot_id, &machine->boot_id) &&
        world->healed_at && world->now > world->healed_at + 10 * MINUTES)
        breach(world, machine, "P10: the timer outlasts a pass");
    loader->outcome = world->now < world->api_back_at ? "api-server" : "timer";
    world->totals->returns_by_timer++;
    machine_go_down(world, machine, NULL);
}

static void set_timer(World *world, Machine *machine, bool runs)
{
    Loader *loader = &machine->loader;
    loader->timer++;
    loader->timer_runs = runs && loader->in_trial && loader->timer_length > 0;
    if (loader->timer_runs)
        after(world, loader->timer_length, machine, on_timer)->number = loader->timer;
}

void loader_boot(World *world, Machine *machine)
{
    Loader *loader = &machine->loader;
    bool ran_old = loader->runs_old;
    loader->in_trial = loader->once;
    loader->once = false;
    if (loader->in_trial) {
        world->totals->trials++;
        loader->has_tried = true;
        loader->returns = 0;
    }
    bool panics = loader->in_trial && machine->update == UPDATE_NEVER_BOOTS;
    world->totals->returns_by_panic += panics;
    loader->in_trial &= !panics;
    loader->runs_old = !loader->in_trial && loader->pinned;
    if (loader->runs_old && (panics || !ran_old) && ++loader->returns > 1)
        breach(world, machine, "P10: it goes back twice from one trial");
    set_timer(world, machine, true);
}

static Answer run_step(World *world, Machine *machine, const StrList *words, const char **ret_detail)
{
    Loader *loader = &machine->loader;
    const char *step = words->items[0];
    if (streq(step, "renew")) {
        if (!loader->timer_runs || streq(words->items[1], "restart"))
            set_timer(world, machine, true);
    } else if (streq(step, "arm")) {
        loader->pinned = loader->once = true;
        loader->outcome = "reset";
        loader->timer_length = strtol(words->items[2], NULL, 10) * SECONDS;
    } else {
        loader->timer_length = 0;
        set_timer(world, machine, false);
        if (streq(step, "pin") && loader->old_kernel_is_gone && !loader->runs_old)
            return ANSWER_NO;
        loader->pinned = streq(step, "pin");
        loader->outcome = loader->once || !loader->pinned ? NULL : loader->outcome;
        loader->once = false;
        *ret_detail = loader->outcome ? loader->outcome : "untried";
    }
    return ANSWER_YES;
}

Answer loader_run_job(World *world, const Agent *agent, Check check, const char **ret_detail)
{
    if (!world->healed_at && chance(world, world->weather.lost))
        return ANSWER_ERROR;
    if (check == CHECK_BOOT_LOADER) {
        CLEAR(sighting_clear) Sighting seen = {0};
        strlist_add(&seen.kernels, NEW_KERNEL);
        cycle_saw(agent->cycle, check, &seen);
        return ANSWER_YES;
    }
    CLEAR(subjects_clear) Subjects subjects = cycle_check_subjects(agent->cycle, check);
    TRACE(world, agent->machine, "host job: %s", subjects.names.items[0]);
    return run_step(world, agent->machine, &subjects.names, ret_detail);
}

static bool runs_old_kernel(const Machine *machine)
{
    return streq(machine->node.kernel.text, OLD_KERNEL);
}

bool kernels_go_back(const Machine *machine)
{
    return machine->node.record.purpose == PURPOSE_REVERT ||
           machine->node.history.trial.state == TRIAL_FAILED;
}

bool kernels_allow_reboot(const Machine *machine, const Lock *lock)
{
    return !lock->held[KERNELS] || !runs_old_kernel(machine) ||
           (machine->node.record.purpose != PURPOSE_REBOOT && !machine->node.record.installed);
}

bool kernels_approve_reboot(const World *world, const Machine *machine, const Lock *lock)
{
    bool expects = world->seed % 2 || machine->update == UPDATE_KEEPS_OLD_KERNEL ||
                   (world->settings.trial_boot && runs_old_kernel(machine)) ||
                   machine->node.record.expected_kernel.text[0];
    return lock->approved[KERNELS] && expects && machine->node.record.purpose == PURPOSE_REBOOT;
}

void kernels_on_request(World *world, Machine *machine)
{
    const Loader *loader = &machine->loader;
    if (!world->settings.trial_boot || machine->power != POWER_STOPPING || world->weather.stale)
        return;
    if (kernels_go_back(machine)) {
        bool drained_again = machine->node.record.purpose == PURPOSE_REVERT;
        world->totals->returns_by_drain += drained_again;
        world->totals->returns_while_cordoned += !drained_again;
        if (!loader->pinned || loader->once)
            breach(world, machine, "P10: it reboots to go back, and the old kernel is not the default");
    } else if (loader->runs_old && !(loader->once && loader->pinned)) {
        breach(world, machine, "P10: it reboots into a new kernel with no way back");
    } else if (loader->runs_old && loader->must_not_retry) {
        breach(world, machine, "P10: it tries a kernel again that it has gone back from");
    } else if (!loader->runs_old && loader->once) {
        breach(world, machine, "P10: a reboot that brings no new kernel has a trial");
    }
}

void kernels_on_patch(World *world, Machine *machine, const NodePatch *patch)
{
    TrialState old = machine->node.history.trial.state, new = patch->history.trial.state;
    if (patch->history_edit != EDIT_SET || old == new)
        return;
    TRACE(world, machine, "trial: state %d", new);
    machine->loader.must_not_retry = new == TRIAL_REVERTED;
    if (new == TRIAL_REVERTED && world->weather.harmless)
        breach(world, machine, "P10: a good kernel is blamed: %s", patch->history.trial.cause);
    if (new == TRIAL_REVERTED && world->weather.bad_update && !world->healed_at &&
        !world->releases->lock.held[KERNELS])
        breach(world, machine, "P10: it has gone back, and the kernel is not held");
}

void kernels_on_lock_write(World *world, const Agent *agent, const Lock *lock)
{
    const Lock *old = &agent->release->lock;
    if (old->held[KERNELS] && !(lock->held[KERNELS] && after_prefix(lock->held[KERNELS], old->held[KERNELS])))
        breach(world, agent->machine, "P10: it lifts the hold of a kernel");
    if (!streq(old->approved[KERNELS], lock->approved[KERNELS]))
        breach(world, agent->machine, "P10: it changes the approved kernels");
    world->totals->kernels_held += !old->held[KERNELS] && lock->held[KERNELS];

    /* Where the sentinel names no kernel, only a node that has booted it can tell which one it was. */
    bool known = world->seed % 2 || world->settings.trial_boot;
    FOR_EACH (failure, lock->failed.items, lock->failed.count)
        known |= failure->booted;
    if (world->weather.bad_update && !world->healed_at && lock->failed.halted_at && !old->failed.halted_at &&
        known && !lock->held[KERNELS])
        breach(world, agent->machine, "P10: the kernel that halts the rollout is not held");
}

/* The manual has these limits: an agent that is cut off after its pass, and a slot that nobody frees. */
static bool may_stay(const World *world, const Machine *machine)
{
    const History *history = &machine->node.history;
    FOR_EACH (other, world->machines, world->count)
        if (other != machine && (other->dead || other->cut_off) && api_slot_of(world->releases, other))
            return true;
    bool unseen = machine->runs == UPDATE_BREAKS_APPS && history->health.verdict != HEALTH_FAILED;
    return (!machine->loader.pinned && (machine->dead || machine->cut_off)) || unseen ||
           machine->loader.old_kernel_is_gone || world->now < machine->truth.crashed_at + 10 * MINUTES;
}

void kernels_require_return(World *world)
{
    FOR_EACH (machine, world->machines, world->count)
        if (machine->loader.has_tried && !machine->loader.runs_old && !may_stay(world, machine))
            breach(world, machine, "P10: it is still on a kernel that has failed");
}

void kernels_forgive(World *world)
{
    FOR_EACH (release, world->releases, RELEASES)
        if (release->lock.held[KERNELS]) {
            TRACE(world, NULL, "OPERATOR: lifts the hold of the kernel");
            free(TAKE(release->lock.held[KERNELS]));
            api_lock_changed(world, release);
        }
    FOR_EACH (machine, world->machines, world->count)
        if (machine->node.history.trial.state == TRIAL_REVERTED) {
            TRACE(world, machine, "OPERATOR: has the node try the kernel again");
            machine->node.history.trial.state = TRIAL_POSTPONED;
            machine->loader.must_not_retry = false;
            world->excused_at = world->now;
            api_node_changed(world, machine);
        }
}
