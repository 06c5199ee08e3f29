#include "cycle/position.h"

Purpose find_purpose(const Facts *facts)
{
    if (facts->node.record.state == RECORD_OK)
        return facts->node.record.purpose;
    for (Purpose purpose = PURPOSE_COUNT - 1; purpose > PURPOSE_REBOOT; purpose--)
        if (PURPOSES[purpose].need(facts) == ANSWER_YES)
            return purpose;
    return PURPOSE_REBOOT;
}

static Checkpoint checkpoint_by_slot(const Facts *facts, const Settings *settings, const Slot *slot)
{
    const Requests *requests = &facts->requests;
    Usec cycle = slot->created;
    bool familiar = cycle == facts->progress.cycle;
    bool just_taken = has_reached(facts, cycle, AT_SLOT_TAKEN) && !has_reached(facts, cycle, AT_RECORDED) &&
                      !has_reached(facts, cycle, AT_RESTORED);

    if (slot->rota == RECORD_NEWER)
        return AT_STANDSTILL;
    if (other_releases_cycle(facts) || history_covers(facts, slot) || (familiar && facts->progress.undone))
        return AT_RESTORED;
    if (just_taken)
        return AT_SLOT_TAKEN;
    /* kured strips rota's part from entries that it rewrites, so one of this process is ours all the same. */
    if (slot->rota == RECORD_ABSENT && !(familiar && (facts->progress.checkpoints & ~(1U << AT_KUREDS_SLOT))))
        return AT_KUREDS_SLOT;
    /* Somebody has removed the cycle record, but the machine may still go down. */
    if (cycle == requests->made && time_since(facts, requests->made_at) < settings->reboot_timeout)
        return AT_STANDSTILL;
    return AT_RESTORED;
}

Position find_position(const Facts *facts, const Settings *settings)
{
    const CycleRecord *record = &facts->node.record;
    const Slot *slot = settings->dry_run ? NULL : own_slot(facts);
    bool elsewhere = other_releases_cycle(facts);

    if (record->state == RECORD_OK && !elsewhere && !settings->dry_run)
        return (Position){PURPOSES[record->purpose].locate(facts), record->cycle};
    if (record->state != RECORD_ABSENT && !elsewhere)
        return (Position){AT_STANDSTILL};
    if (slot)
        return (Position){checkpoint_by_slot(facts, settings, slot), slot->created};
    if (elsewhere)
        return (Position){AT_STANDSTILL};
    if (history_is_unfinished(&facts->node.history) && !settings->dry_run)
        return (Position){AT_RESTORED, .debts = history_debts(&facts->node.history)};
    if (facts->need != ANSWER_YES)
        return (Position){AT_IDLE};
    return (Position){settings->dry_run ? AT_DRY_RUN : AT_WAITING};
}
