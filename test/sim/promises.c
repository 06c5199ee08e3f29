/* P1 to P6, judged by what really happened and not by what an agent believes. */
#include "calendar/calendar.h"
#include "world.h"

/* "At that moment" can only mean "when it last could have known". */
#define QUICK_NETWORK_SLACK (1 * SECONDS)
#define SLOW_NETWORK_SLACK (45 * SECONDS)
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
    return machine->sentinel || strmap_has(&machine->node.labels, KEY_REQUESTED);
}

static void observe_premises(World *world, Machine *machine)
{
    const Settings *settings = &world->settings;
    const Node *node = &machine->node;
    Truth *truth = &machine->truth;
    bool forced = settings->force_reboot && settings->drain_timeout > 0 &&
                  world->now + 2 * SKEW_MAX +
                          (world->weather.slow || world->weather.late ? 60 * SECONDS : QUICK_NETWORK_SLACK) >=
                      truth->cordoned_at + settings->drain_timeout;
    const bool holds[PREMISE_COUNT] = {
        [PREMISE_SLOT] = lock_find(&world->lock, machine->name, node->record.cycle),
        [PREMISE_CORDONED] = node->unschedulable,
        [PREMISE_DRAINED] = machine->pods == 0 || forced || settings->skip_drain,
        [PREMISE_NEEDED] =
            (machine->sentinel && !machine->sentinel_broken) || strmap_has(&node->labels, KEY_REQUESTED),
        [PREMISE_UNINHIBITED] = !machine->inhibited,
        [PREMISE_ALLOWED] = !world->lock.paused && !strmap_has(&node->labels, KEY_HOLD) &&
                            (!settings->require_approval || strmap_has(&node->labels, KEY_APPROVED)),
    };
    for (Premise premise = 0; premise < PREMISE_COUNT; premise++)
        if (holds[premise])
            truth->true_at[premise] = world->now;
}

static void observe_unmarked(World *world, Machine *machine)
{
    const Node *node = &machine->node;
    Truth *truth = &machine->truth;
    if (truth->rotas_cordon)
        breach(world, machine, "P3: rota's cordon stands, with no mark to undo it");
    if (node->annotations.count > 0 && (strmap_has(&node->annotations, KEY_AUTOSCALER_KEEP) ||
                                        strmap_has(&node->annotations, KEY_KARPENTER_KEEP)))
        breach(world, machine, "P3: rota's annotations stand, with no mark to undo them");
    if (!streq(strmap_get(&node->labels, LABEL), LABEL_BEFORE) ||
        strmap_has(&node->labels, KEY_NO_LOAD_BALANCERS))
        breach(world, machine, "P3: rota's labels stand, with no mark to undo them");

    if (truth->out && machine->boot != truth->out_boot && id_equal(&node->boot_id, &machine->boot_id) &&
        !machine->kured_in_cycle)
        truth->out = false;
}

static void observe_explanation(World *world, const Machine *machine)
{
    const Condition *condition = &machine->node.condition;
    Usec due = usec_max(world->healed_at + CALM_AFTER,
                        machine->truth.needed_since + world->settings.period + 1 * MINUTES);
    if (world->healed_at && world->now > due && machine->cycle && machine->sentinel &&
        (condition->required != VERDICT_YES || !condition->message[0]) &&
        machine->node.record.state == RECORD_ABSENT)
        breach(world, machine, "P6: it waits and does not say why");
}

void promises_observe(World *world)
{
    FOR_EACH (machine, world->machines, world->count) {
        if (!machine->registered)
            continue;
        if (machine->node.record.state == RECORD_OK)
            observe_premises(world, machine);
        else
            observe_unmarked(world, machine);
        observe_explanation(world, machine);
        safeguards_observe(world, machine);
    }
}

static void check_p1(World *world, const Machine *machine)
{
    int out = 0;
    FOR_EACH (other, world->machines, world->count) {
        if (!other->truth.out || world->now >= other->truth.written_off_at)
            continue;
        out++;
        if (other == machine || !machine->truth.out)
            continue;
        if (world->settings.topology_key &&
            !streq(strmap_get(&other->node.labels, ZONE_KEY), strmap_get(&machine->node.labels, ZONE_KEY)))
            breach(world, machine, "P1: it goes down beside %s, which is in another zone", other->name);
        if (node_is_control_plane(&other->node) && node_is_control_plane(&machine->node))
            breach(world, machine, "P1: it goes down beside %s, and both are of the control plane",
                   other->name);
    }
    if (out > world->settings.concurrency)
        breach(world, machine, "P1: %d nodes are out at concurrency %d", out, world->settings.concurrency);
}

static void check_p2(World *world, const Machine *machine)
{
    static const char *const MISSING[PREMISE_COUNT] = {
        "a slot", "a cordon", "a drain", "a need", "leave from an inhibitor", "leave from an operator"};
    const Node *node = &machine->node;
    const Calendar *calendar = world->settings.calendar;
    /* One failed request must not show, since the agent then checks again. */
    bool slow = world->weather.slow || world->now < machine->truth.failed_call_before + SLOW_NETWORK_SLACK;
    if (node->record.phase != PHASE_REBOOTING)
        breach(world, machine, "P2: it asks for a reboot that it has not committed to");

    for (Premise premise = 0; premise < PREMISE_COUNT; premise++) {
        /* After the commit, neither a lost slot nor an operator ends the phase. */
        if (node->record.requests > 1 && (premise == PREMISE_SLOT || premise == PREMISE_ALLOWED))
            continue;
        if (world->now > machine->truth.true_at[premise] + (slow ? SLOW_NETWORK_SLACK : QUICK_NETWORK_SLACK))
            breach(world, machine, "P2: it asks for a reboot without %s", MISSING[premise]);
    }
    if (!calendar_is_open(calendar, world->now - SKEW_MAX) &&
        !calendar_is_open(calendar, world->now + SKEW_MAX))
        breach(world, machine, "P2: it asks for a reboot outside the window");
}

void promises_on_request(World *world, Machine *machine)
{
    const Truth *truth = &machine->truth;
    if (!world->observed)
        return;
    check_p1(world, machine);
    if (machine->runs_kured)
        return;
    check_p2(world, machine);
    safeguards_on_request(world, machine);
    if (truth->requests > 3)
        breach(world, machine, "P5: it asks for the reboot %d times in one cycle", truth->requests);
    if (truth->reboots_for_this_sentinel > world->settings.max_consecutive_reboots)
        breach(world, machine, "P5: it reboots %d times in a row for one sentinel",
               truth->reboots_for_this_sentinel);
}

static void on_cycle_start(World *world, Machine *machine, const CycleRecord *record)
{
    Truth *truth = &machine->truth;
    safeguards_on_mark(world, machine, record);
    if (world->now < truth->quiet_until)
        breach(world, machine, "P5: it starts again %s too soon after failure %d",
               duration_text(truth->quiet_until - world->now).text, truth->failures);
    if (world->weather.calm && truth->marked_boot == machine->boot && !truth->may_end)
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
    bool counted = patch->history.last_reboot != machine->node.history.last_reboot;
    truth->marked_boot = booted ? 0 : machine->boot;
    truth->may_end |= machine->node.record.requests == 3;
    if (counted && !booted)
        breach(world, machine, "P4: it counts a reboot, but the boot ID is the same");
    if (counted && !streq(machine->node.boot_id.text, machine->boot_id.text) &&
        machine->power != POWER_DOWN && id_equal(&machine->node.boot_id, &machine->node.record.boot_id))
        breach(world, machine, "P4: it restores the node before the kubelet has reported the new boot");

    bool drain_failed = after_prefix(patch->history.last_rollback, "the drain timed out") ||
                        after_prefix(patch->history.last_rollback, "the drain made no progress");
    if (!counted && (truth->request_failed || drain_failed)) {
        /* Less what a late write and two skewed clocks can take off it. */
        Usec back_off = usec_doubled(usec_max(1 * MINUTES, settings->period), truth->failures++, 6 * HOURS);
        truth->quiet_until =
            world->now + back_off - 2 * SKEW_MAX -
            (world->weather.late || world->weather.slow ? 60 * SECONDS : QUICK_NETWORK_SLACK);
    }
}

void promises_on_patch(World *world, Machine *machine, const NodePatch *patch)
{
    const Node *node = &machine->node;
    Truth *truth = &machine->truth;
    if (patch->record_edit == EDIT_SET && node->record.state == RECORD_ABSENT)
        on_cycle_start(world, machine, &patch->record);
    if (patch->record_edit == EDIT_REMOVE)
        on_cycle_end(world, machine, patch);

    if (patch->history_edit == EDIT_SET && patch->history.last_reboot != node->history.last_reboot)
        truth->failures = 0;
    if (patch->cordon_edit == EDIT_SET) {
        truth->rotas_cordon |= !node->unschedulable;
        truth->cordoned_at = truth->cordoned_at ? truth->cordoned_at : world->now;
    } else if (patch->cordon_edit == EDIT_REMOVE) {
        if (truth->operators_cordon)
            breach(world, machine, "P3: it lifts a cordon that was there first");
        truth->rotas_cordon = false;
        machine->pods += (int)between(world, 0, 2);
    }
}

const char *promises_unsettled(World *world, const Machine **ret_machine)
{
    FOR_EACH (machine, world->machines, world->count) {
        const Node *node = &machine->node;
        *ret_machine = machine;
        if (!machine->registered)
            continue;
        if (needs_reboot(machine) || machine->power != POWER_UP)
            return "P6: it still needs its reboot";
        if (node_is_in_cycle(node) || node->unschedulable != machine->truth.operators_cordon ||
            node->history.hook_due)
            return "P3: it is not restored";
        if (node->taints.count > 0 || strmap_has(&node->annotations, KEY_KURED_IN_PROGRESS))
            return "P3: it still carries the notice";
        /* An idle agent cannot know of that one. It holds nobody up, since the next waiter frees it. */
        if (api_slot_of(world, machine) && !machine->truth.predecessor_wrote_last)
            return "P3: it still holds a slot";
    }
    return NULL;
}
