/* Where the records put this node. The mark decides, then the lock, then the sentinel. */
#include "cycle/phases.h"

void enter_turn(Cycle *c, Usec cycle)
{
    if (c->turn.cycle == cycle && cycle)
        return;
    c->turn = (Turn){.cycle = cycle};
    census_clear(&c->census);
    strmap_clear(&c->daemons);
}

bool history_covers(const Cycle *c, const Slot *slot)
{
    return slot->created && slot->created == c->node.history.cycle;
}

static Position position_by_mark(Cycle *c, const CycleRecord *record)
{
    enter_turn(c, record->cycle);
    c->turn.marked = true;
    if (!id_equal(&record->boot_id, &c->boot_id))
        return AT_RESTORING;
    return may_have_asked(c) ? AT_REBOOTING : AT_DRAINING;
}

static Position position_by_slot(Cycle *c, const Slot *slot)
{
    if (slot->rota == RECORD_NEWER) {
        follow_lock(c);
        say(c, REASON_BLOCKED, "this node's entry in the lock %s; upgrade rota again, or remove the entry",
            record_problem(slot->rota));
        return AT_STANDSTILL;
    }

    const Turn *turn = &c->turn;
    bool of_this_turn = slot->created && slot->created == turn->cycle;
    if (of_this_turn && turn->claiming && !turn->marked)
        return AT_CLAIMING;
    if ((of_this_turn && turn->finished) || history_covers(c, slot))
        return AT_COOLING;
    /* kured strips our part from entries that it rewrites, so one of this turn is ours all the same. */
    if (slot->rota == RECORD_ABSENT && !(of_this_turn && turn->marked))
        return AT_RESTORING_FOR_KURED;
    if (c->request.asked && slot->created == c->request.cycle &&
        !local_time_reached(c, c->request.asked + c->settings->reboot_timeout)) {
        say(c, REASON_REBOOTING, "the mark was removed, but the reboot has been asked for");
        return AT_STANDSTILL;
    }
    return AT_COOLING;
}

Position find_position(Cycle *c)
{
    const CycleRecord *record = &c->node.record;
    if (record->state == RECORD_OK)
        return position_by_mark(c, record);
    if (record->state != RECORD_ABSENT) {
        say(c, REASON_BLOCKED, "the annotation %s %s; put the node right by hand and remove it",
            KEY_CYCLE_RECORD, record_problem(record->state));
        return AT_STANDSTILL;
    }
    if (own_slot(c))
        return position_by_slot(c, own_slot(c));
    if (c->node.history.hook_due)
        return AT_COOLING;
    return cycle_need(c) == VERDICT_YES ? AT_WAITING : AT_IDLE;
}
