/* Warning, once, of a cycle that takes too long. The DaemonSet records that somebody has. */
#include "cycle/phases.h"

Usec stall_time(const Cycle *c, const CycleRecord *record)
{
    const Settings *settings = c->settings;
    if (settings->stall_after == 0)
        return NEVER;
    return record->since + settings->stall_after +
           (record->phase == PHASE_DRAINING ? settings->drain_delay + settings->reboot_delay : 0);
}

static const char *stall_headline(Phase phase)
{
    return phase == PHASE_DRAINING ? "the drain has stalled" : "the return has stalled";
}

/* A node goes through draining, rebooting and cooling in that order, so a later report covers the earlier. */
static bool stall_is_reported(const Lock *lock, const Slot *slot, Phase phase)
{
    return lock->stalled.count > 0 &&
           phase_from_name(strmap_get(&lock->stalled, time_text(slot->created).text)) >= phase;
}

void report_stall(Cycle *c, const Slot *slot, const Node *node, Phase phase, const char *detail)
{
    Lock *lock = stall_is_reported(&c->lock, slot, phase) ? NULL : begin_lock_write(c);
    if (!lock)
        return;
    strmap_set(&lock->stalled, time_text(slot->created).text, phase_name(phase));
    announce_on_success(c, EVENT_STALLED, node, "%s for over %s: %s", stall_headline(phase),
                        duration_text(c->settings->stall_after).text, detail);
}

void report_own_stall(Cycle *c)
{
    const Node *node = &c->node;
    const Slot *slot = own_slot(c);
    CycleRecord stage = {.phase = node->record.phase, .since = node->record.since};
    if (node->history.hook_due)
        stage = (CycleRecord){.phase = PHASE_COOLING, .since = node->history.restored};
    else if (!stage.since && slot && c->turn.claiming && !c->turn.marked)
        stage = (CycleRecord){.phase = PHASE_DRAINING, .since = slot->created};

    if (!stage.since || c->turn.stall_reported >= stage.phase || c->action.kind != ACTION_NONE)
        return;
    if (!cluster_time_reached(c, stall_time(c, &stage)) || !follow_lock(c))
        return;
    if (slot) {
        report_stall(c, slot, NULL, stage.phase, c->status.message);
    } else {
        announce(c, EVENT_STALLED, "%s for over %s: %s", stall_headline(stage.phase),
                 duration_text(c->settings->stall_after).text, c->status.message);
        c->turn.stall_reported = stage.phase;
    }
}
