/* P1 to P7, judged by what really happened and not by what an agent believes. */
#include "calendar/calendar.h"
#include "world.h"

/* "At that moment" can only mean "when it last could have known". */
#define QUICK_NETWORK_SLACK (1 * SECONDS)
#define SLOW_NETWORK_SLACK (45 * SECONDS)
/* Cancelled and failed cycles each start with a minute's back-off that doubles, and two are free. */
#define CYCLES_PER_HOUR_MAX 16
/* A refused write is tried every 10 to 20 s, and an agent has few kinds of write. */
#define WRITES_PER_HOUR_MAX 1500
/* By then every crashed agent is back and every late write has landed. */
#define CALM_AFTER (8 * MINUTES)

void breach(World *world, const Machine *machine, const char *format, ...)
{
    if (world->breach[0])
        return;
    va_list args;
    va_start(args, format);
    text_vformat(world->breach, sizeof(world->breach), format, args);
    va_end(args);
    TRACE(world, machine, "BREACH %s", world->breach);
}

bool needs_reboot(const Machine *machine)
{
    TrialState trial = machine->node.history.trial.state;
    return machine->sentinel || strmap_has(&machine->node.labels, KEY_REQUESTED) ||
           trial == TRIAL_POSTPONED || trial == TRIAL_FAILED || installs_are_due(machine);
}

/* Counts one more, and gives the last hour's total. */
static int rate_add(Rate *rate, Usec now)
{
    Usec minute = now / MINUTES;
    for (Usec past = usec_max(rate->minute, minute - 60) + 1; past <= minute; past++) {
        rate->total -= rate->in_minute[past % 60];
        rate->in_minute[past % 60] = 0;
    }
    rate->minute = minute;
    rate->in_minute[minute % 60]++;
    return ++rate->total;
}

static void observe_premises(World *world, Machine *machine)
{
    const Settings *settings = &world->settings;
    const Node *node = &machine->node;
    Truth *truth = &machine->truth;
    const Lock *lock = &truth->release->lock;
    bool forced = settings->force_reboot && settings->drain_timeout > 0 &&
                  world->now + 2 * SKEW_MAX +
                          (world->weather.slow || world->weather.late ? 60 * SECONDS : QUICK_NETWORK_SLACK) >=
                      truth->cordoned_at + settings->drain_timeout;
    bool maintenance = node->record.purpose == PURPOSE_MAINTENANCE;
    bool goes_back = !maintenance && kernels_go_back(machine);
    bool installs = node->record.purpose == PURPOSE_UPDATE && !node->record.installed;
    bool holds[PREMISE_COUNT] = {
        [PREMISE_SLOT] = lock_find(lock, machine->name, node->record.cycle),
        [PREMISE_CORDONED] = node->unschedulable,
        [PREMISE_DRAINED] = machine->pods == 0 || (!maintenance && (forced || settings->skip_drain)),
        [PREMISE_NEEDED] = maintenance ? strmap_has(&node->annotations, KEY_MAINTENANCE)
                                       : (machine->sentinel && !machine->sentinel_broken) ||
                                             strmap_has(&node->labels, KEY_REQUESTED) || goes_back ||
                                             node->history.trial.repeated,
        [PREMISE_UNINHIBITED] = maintenance || !machine->inhibited,
        [PREMISE_ALLOWED] = !lock->paused && !strmap_has(&node->labels, KEY_HOLD) &&
                            (goes_back || kernels_allow_reboot(machine, lock)) &&
                            (!settings->require_approval || strmap_has(&node->labels, KEY_APPROVED) ||
                             goes_back || kernels_approve_reboot(world, machine, lock)),
    };
    if (installs) {
        holds[PREMISE_NEEDED] = true;
        holds[PREMISE_ALLOWED] &=
            !lock->held[UPDATES] || !strstr(lock->held[UPDATES], node->record.update.text);
    } else if (node->record.installed && !goes_back) {
        /* Only the hold of a kernel stops the reboot that follows an install. */
        holds[PREMISE_SLOT] = true;
        holds[PREMISE_NEEDED] |= node->record.expected_kernel.text[0] && streq(node->kernel.text, OLD_KERNEL);
        holds[PREMISE_ALLOWED] = kernels_allow_reboot(machine, lock);
    }
    if (streq(strmap_get(&node->labels, KEY_REQUESTED), URGENT_REQUEST))
        truth->urgent_at = world->now;
    for (Premise premise = 0; premise < PREMISE_COUNT; premise++)
        if (holds[premise])
            truth->true_at[premise] = world->now;
}

static void observe_between_cycles(World *world, Machine *machine)
{
    const Node *node = &machine->node;
    Truth *truth = &machine->truth;
    if (truth->rotas_cordon)
        breach(world, machine, "P3: rota's cordon stands, with no record to undo it");
    if (node->history.health.verdict == HEALTH_PENDING && node->history.health.cycle == truth->judged_cycle &&
        !strmap_has(&node->annotations, KEY_AUTOSCALER_KEEP))
        breach(world, machine, "safeguard: nothing holds the autoscalers off before its verdict");
    if (!strmap_has(&node->annotations, KEY_KEPT) && (strmap_has(&node->annotations, KEY_AUTOSCALER_KEEP) ||
                                                      strmap_has(&node->annotations, KEY_KARPENTER_KEEP)))
        breach(world, machine, "P3: rota's annotations stand, with no record to undo them");
    const StrMap *due = &node->history.labels_due;
    if (!streq(strmap_get(strmap_has(due, LABEL) ? due : &node->labels, LABEL), LABEL_BEFORE) ||
        strmap_get(strmap_has(due, KEY_NO_LOAD_BALANCERS) ? due : &node->labels, KEY_NO_LOAD_BALANCERS))
        breach(world, machine, "P3: rota's labels stand, with no record to undo them");

    if (truth->out && machine->boot != truth->out_boot && id_equal(&node->boot_id, &machine->boot_id) &&
        !machine->kured_in_cycle)
        truth->out = false;
}

static void observe_explanation(World *world, const Machine *machine)
{
    const Condition *condition = &machine->node.condition;
    Usec due = usec_max(world->healed_at + CALM_AFTER,
                        machine->truth.needed_since + world->settings.period + 1 * MINUTES);
    due = usec_max(due, world->api_back_at + CALM_AFTER);
    if (world->healed_at && world->now > due && (machine->agents[0].cycle || machine->agents[1].cycle) &&
        machine->sentinel && (condition->required != ANSWER_YES || !condition->message[0]) &&
        machine->node.record.state == RECORD_ABSENT)
        breach(world, machine, "P6: it waits and does not say why");
}

void promises_observe(World *world)
{
    FOR_EACH (release, world->releases, RELEASES)
        if (!lock_halts(&release->lock, world->settings.max_failed_nodes))
            release->not_halted_at = world->now;
    FOR_EACH (machine, world->machines, world->count) {
        if (!machine->registered)
            continue;
        if (machine->node.record.state == RECORD_OK)
            observe_premises(world, machine);
        else
            observe_between_cycles(world, machine);
        observe_explanation(world, machine);
    }
    safeguards_observe(world);
    turns_observe(world);
}

static void check_p1(World *world, const Machine *machine, const Release *release)
{
    int out = 0;
    FOR_EACH (other, world->machines, world->count) {
        if (!other->truth.out || world->now >= other->truth.given_up_at)
            continue;
        bool same_lock = other->truth.release == release;
        out += same_lock && streq(other->pool, machine->pool);
        if (other == machine || !machine->truth.out)
            continue;
        if (same_lock && world->settings.topology_key &&
            !streq(strmap_get(&other->node.labels, ZONE_KEY), strmap_get(&machine->node.labels, ZONE_KEY)))
            breach(world, machine, "P1: it goes down beside %s, which is in another zone", other->name);
        if (node_is_control_plane(&other->node) && node_is_control_plane(&machine->node))
            breach(world, machine, "P1: it goes down beside %s, and both are of the control plane",
                   other->name);
    }
    int limit = share_of(pool_concurrency(world, machine->pool), pool_size(world, machine->pool));
    if (out > limit)
        breach(world, machine, "P1: %d nodes of its pool are out at concurrency %d", out, limit);
}

/* One failed request must not show, since the agent then checks again. */
static Usec slack_of_p2(const World *world, const Machine *machine)
{
    bool slow = world->weather.slow || world->now < machine->truth.failed_call_before + SLOW_NETWORK_SLACK;
    return slow ? SLOW_NETWORK_SLACK : QUICK_NETWORK_SLACK;
}

static bool goes_back_while_cordoned(const Machine *machine)
{
    return kernels_go_back(machine) && purpose_has_row(machine->node.record.purpose, MAY_BRING_KERNEL);
}

static void check_premises(World *world, const Machine *machine, Usec slack)
{
    static const char *const MISSING[PREMISE_COUNT] = {
        "a slot", "a cordon", "a drain", "a need", "leave from an inhibitor", "leave from an operator"};
    const Node *node = &machine->node;
    for (Premise premise = 0; premise < PREMISE_COUNT; premise++) {
        /* After the commit, neither a lost slot nor an operator ends the phase. */
        if (premise == PREMISE_SLOT && goes_back_while_cordoned(machine))
            continue;
        if (node->record.requests > 1 && (premise == PREMISE_SLOT || premise == PREMISE_ALLOWED))
            continue;
        if (world->now > machine->truth.true_at[premise] + slack)
            breach(world, machine, "P2: it goes down without %s", MISSING[premise]);
    }
}

static void check_p2(World *world, const Machine *machine)
{
    const Calendar *calendar = world->settings.calendar;
    if (machine->node.record.phase != PHASE_REBOOTING)
        breach(world, machine, "P2: it asks for a reboot that it has not committed to");
    check_premises(world, machine, slack_of_p2(world, machine));
    bool urgent = world->now <= machine->truth.urgent_at + slack_of_p2(world, machine);
    if (!urgent && !kernels_go_back(machine) && !machine->node.record.installed &&
        !calendar_is_open(calendar, world->now - SKEW_MAX) &&
        !calendar_is_open(calendar, world->now + SKEW_MAX))
        breach(world, machine, "P2: it asks for a reboot outside the window");
}

void promises_on_request(World *world, Machine *machine, const Release *release)
{
    const Truth *truth = &machine->truth;
    check_p1(world, machine, release);
    updates_on_request(world, machine);
    if (machine->runs_kured)
        return;
    check_p2(world, machine);
    sharing_on_request(world, machine);
    installs_on_request(world, machine);
    kernels_on_request(world, machine);
    if (goes_back_while_cordoned(machine))
        return;
    safeguards_on_request(world, machine);
    if (truth->requests > 3)
        breach(world, machine, "P5: it asks for the reboot %d times in one cycle", truth->requests);
    if (truth->reboots_for_this_sentinel > world->settings.max_consecutive_reboots)
        breach(world, machine, "P5: it reboots %d times in a row for one sentinel",
               truth->reboots_for_this_sentinel);
}

/* The commit is the last write here, and it may land late. */
void promises_on_middle(World *world, Machine *machine)
{
    Truth *truth = &machine->truth;
    truth->out = true;
    truth->out_boot = 0;
    truth->given_up_at = NEVER;
    check_p1(world, machine, truth->release);
    check_premises(world, machine, safeguards_slack(world));
}

void promises_on_effect(World *world, Agent *agent, const Effect *effect)
{
    if (!effect_is_write(effect->kind))
        return;
    if (agent->settings.dry_run && effect->kind != EFFECT_WRITE_CONDITION)
        breach(world, agent->machine, "a dry run acts");
    if (rate_add(&agent->writes, world->now) > WRITES_PER_HOUR_MAX)
        breach(world, agent->machine, "P5: it writes more than %d times in an hour", WRITES_PER_HOUR_MAX);
}

static void on_cycle_start(World *world, const Agent *agent, const CycleRecord *record)
{
    Machine *machine = agent->machine;
    Truth *truth = &machine->truth;
    truth->release = agent->release;
    safeguards_on_record(world, agent, record);
    if (rate_add(&truth->cycles, world->now) > CYCLES_PER_HOUR_MAX)
        breach(world, machine, "P5: it begins more than %d cycles in an hour", CYCLES_PER_HOUR_MAX);
    if (world->now < truth->quiet_until)
        breach(world, machine, "P5: it starts again %s too soon after failure %d",
               duration_text(truth->quiet_until - world->now).text, truth->failures);
    if (world->weather.calm && truth->rollback_boot == machine->boot && !truth->may_end)
        breach(world, machine, "P4: a restart of the agent did not resume the cycle");
    truth->requests = 0;
    truth->cordoned_at = 0;
    truth->request_failed = truth->may_end = false;
}

static void on_cycle_end(World *world, Machine *machine, const NodePatch *patch)
{
    const Settings *settings = &world->settings;
    Truth *truth = &machine->truth;
    bool booted = !id_equal(&machine->node.record.boot_id, &machine->boot_id);
    bool counted = patch->history.restored && patch->history.restored == patch->history.last_reboot;
    truth->rollback_boot = booted || machine->node.record.installed ? 0 : machine->boot;
    truth->may_end |= machine->node.record.requests == 3 ||
                      after_prefix(patch->history.last_rollback, "the rollout is halted");
    const PastCycle *account = past_cycles_find(&patch->history.past, machine->node.record.cycle);
    if (!account || (account->verdict != HEALTH_NONE) !=
                        (counted || node_is_in_maintenance(&machine->node) || machine->node.record.installed))
        breach(world, machine, "the history has no true account of the cycle");
    if (counted && !booted)
        breach(world, machine, "P4: it counts a reboot, but the boot ID is the same");
    if (counted && !streq(machine->node.boot_id.text, machine->boot_id.text) &&
        machine->power != POWER_DOWN && id_equal(&machine->node.boot_id, &machine->node.record.boot_id))
        breach(world, machine, "P4: it restores the node before the kubelet has reported the new boot");

    bool drain_failed = after_prefix(patch->history.last_rollback, "the drain timed out") ||
                        after_prefix(patch->history.last_rollback, "the drain made no progress");
    if (!counted && !machine->node.record.installed && (truth->request_failed || drain_failed)) {
        /* Less what a late write and two skewed clocks can take off it. */
        Usec back_off = usec_doubled(usec_max(1 * MINUTES, settings->period), truth->failures++, 6 * HOURS);
        truth->quiet_until =
            world->now + back_off - 2 * SKEW_MAX -
            (world->weather.late || world->weather.slow ? 60 * SECONDS : QUICK_NETWORK_SLACK);
    }
}

void promises_on_patch(World *world, const Agent *agent, const NodePatch *patch)
{
    Machine *machine = agent->machine;
    const Node *node = &machine->node;
    Truth *truth = &machine->truth;
    bool in_cycle = node->record.state != RECORD_ABSENT;
    if (in_cycle && truth->release != agent->release && (patch->record_edit || patch->cordon_edit))
        breach(world, machine, "P3: it meddles with the cycle of another release");
    updates_on_patch(world, machine, patch);
    sharing_on_patch(world, machine, patch);
    kernels_on_patch(world, machine, patch);
    installs_on_patch(world, machine, patch);
    if (node->history.lease_due && patch->history_edit == EDIT_SET && !patch->history.lease_due &&
        machine->shared.rota_has_lease)
        breach(world, machine, "P3: a Lease stands, with no record to give it back");
    if (node->history.silence_due && patch->history_edit == EDIT_SET && !patch->history.silence_due &&
        truth->silenced_until[agent->release - world->releases] > world->now + 2 * SKEW_MAX)
        breach(world, machine, "P3: a silence stands, with no record to end it");
    if (patch->record_edit == EDIT_SET && !in_cycle)
        on_cycle_start(world, agent, &patch->record);
    if (patch->record_edit == EDIT_REMOVE && in_cycle)
        on_cycle_end(world, machine, patch);

    if (patch->record_edit == EDIT_SET && patch->history.health.verdict == HEALTH_FAILED &&
        machine->boot != truth->out_boot)
        truth->given_up_at = world->now;
    if (patch->record_edit == EDIT_REMOVE && patch->history.restored)
        truth->restored_at = world->now;
    if (patch->record_edit == EDIT_REMOVE && patch->history.restored &&
        (patch->history.restored == patch->history.last_reboot || node_is_in_maintenance(node) ||
         node->record.installed)) {
        safeguards_on_uncordon(world, machine);
        truth->judged_cycle = node->record.cycle;
        truth->restored_boot = patch->history.restored == patch->history.last_reboot ? machine->boot : 0;
        truth->failures = 0;
        truth->cycles = (Rate){0};
    }
    if (patch->cordon_edit == EDIT_SET) {
        truth->rotas_cordon |= !node->unschedulable;
        truth->cordoned_at = truth->cordoned_at ? truth->cordoned_at : world->now;
    } else if (patch->cordon_edit == EDIT_REMOVE) {
        if (truth->operators_cordon)
            breach(world, machine, "P3: it lifts a cordon that was there first");
        truth->rotas_cordon = false;
        machine->pods += world->weather.apps ? 0 : (int)between(world, 0, 2);
    }
}

static Machine *machine_named(const World *world, const char *name)
{
    FOR_EACH (machine, world->machines, world->count)
        if (streq(machine->name, name))
            return machine;
    return NULL;
}

/* A node that is lost has to count toward the halt, and no other may. */
static void check_failed_nodes(World *world, const Agent *agent, const Lock *old, const Lock *lock)
{
    Usec recently = world->now - safeguards_slack(world);
    FOR_EACH (failure, lock->failed.items, lock->failed.count) {
        const Machine *failed = machine_named(world, failure->node);
        updates_on_failure(world, failed, failure_cause(failure));
        if (!failures_find(&old->failed, &failure->uid))
            sharing_on_failure(world, failed);
        if (!failures_find(&old->failed, &failure->uid) && failed->registered &&
            failed->truth.registered_at < recently && !id_equal(&failed->node.uid, &failure->uid))
            breach(world, agent->machine, "it counts %s as failed, which has registered again", failed->name);
    }
    FOR_EACH (slot, old->slots, old->count) {
        const Machine *holder = machine_named(world, slot->node);
        if (holder && !holder->registered && !holder->shared.removal_began &&
            slot->phase == PHASE_REBOOTING && holder->deleted_at < recently &&
            !lock_find(lock, slot->node, slot->created) && !failures_find(&lock->failed, &slot->node_uid))
            breach(world, agent->machine, "it does not count %s as failed, which never came back",
                   holder->name);
    }
}

void promises_on_lock_write(World *world, const Agent *agent, const Lock *lock)
{
    const Release *release = agent->release;
    if (release->lock.unreadable && lock->slots_edited)
        breach(world, agent->machine, "P1: it writes over a lock that it cannot read");
    if (release->manual_lock[0] && !lock_find(lock, release->manual_lock, 0))
        breach(world, agent->machine, "P1: it removes a manual lock");
    int most = world->settings.max_failed_nodes;
    if (lock_halts(&release->lock, most) && !lock_halts(lock, most))
        breach(world, agent->machine, "P7: it lifts a halt");
    check_failed_nodes(world, agent, &release->lock, lock);
    kernels_on_lock_write(world, agent, lock);
    installs_on_lock_write(world, agent, lock);
    const Slot *own = api_slot_of(release, agent->machine);
    const Slot *last = lock->count > 0 ? &lock->slots[lock->count - 1] : NULL;
    if (!own && last && streq(last->node, agent->machine->name))
        turns_on_slot(world, agent->machine);
    if (own && !lock_find(lock, own->node, own->created))
        safeguards_on_freed_slot(world, agent->machine, own);
}
