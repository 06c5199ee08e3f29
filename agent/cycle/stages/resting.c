#include "cycle/stages/resting.h"

#include "cycle/core/preflight.h"
#include "cycle/core/update.h"

static bool first_checks_are_running(const Facts *facts, const Settings *settings)
{
    return facts->answers[CHECK_REBOOT_METHOD].value == ANSWER_NONE ||
           answer_since(facts, settings, CHECK_BOOT_LOADER, LONG_AGO) == ANSWER_NONE ||
           first_answer_is_pending(facts, CHECK_ROLES);
}

static const char *word_on_updates(const Facts *facts, const Settings *settings)
{
    if (!installs_updates(settings))
        return "";
    if (pending_update_is_known(&facts->update))
        return ", and the last check has found the host up to date";
    return pending_update_is_ours(facts) || settings->dry_run
               ? ", and the next check will tell whether there are updates"
               : "; updates are left to the agent that has written the annotation " KEY_UPDATE;
}

STAGE(stay_idle)
{
    Result result = wait_for_change();
    const char *obstacle = why_reboots_cannot_work(facts);
    if (facts->mistake[0])
        return with_status(result, REASON_CHECK_FAILED, "the agent's settings have a mistake");
    /* With the lock unread this node may hold a slot, so "not required" could be too early. */
    if (!lock_was_tried(facts) || reboot_need(facts) == ANSWER_NONE)
        return result;
    if (reboot_need(facts) == ANSWER_ERROR)
        return with_status(result, REASON_CHECK_FAILED, "cannot tell whether a reboot is needed: %s",
                           facts->answers[CHECK_SENTINEL].detail);
    if (obstacle)
        return with_status(result, REASON_CHECK_FAILED, "no reboot is needed now, but none would work: %s",
                           obstacle);
    if (facts->update.problem[0])
        return with_status(result, REASON_CHECK_FAILED, "cannot tell whether there are updates: %s",
                           facts->update.problem);
    return first_checks_are_running(facts, settings)
               ? result
               : with_status(result, REASON_NOT_REQUIRED, "no reboot is needed%s",
                             word_on_updates(facts, settings));
}

typedef struct Rehearsal {
    Stopwatch round, concluded;
} Rehearsal;

static Result rehearse_once(const Facts *facts, const Settings *settings, LocalTime since)
{
    Result preflight = run_preflight(facts, settings, LAST_PREFLIGHT, since);
    if (preflight.kind == CANCEL)
        preflight.kind = WAIT;
    if (preflight.kind != DONE)
        return preflight;

    Answer drained = answer_since(facts, settings, CHECK_DRAINED, since);
    if (drained == ANSWER_NONE)
        return ask(CHECK_DRAINED, since);
    return with_status(wait_for_change(), REASON_DRY_RUN,
                       "without --dry-run this node would take its turn, be cordoned and %s; %s",
                       purpose_has_row(facts->purpose, FOR_BOOTS) ? "reboot"
                       : facts->purpose == PURPOSE_UPDATE         ? "install its update"
                                                                  : "be drained",
                       drained == ANSWER_YES ? "no pod would be evicted"
                                             : facts->answers[CHECK_DRAINED].detail);
}

STAGE(rehearse)
{
    Rehearsal *rehearsal = stage_memory(state, sizeof(*rehearsal));
    if (rehearsal->concluded.running &&
        stopwatch_run(&rehearsal->concluded, facts->now) >= recheck_interval(settings))
        *rehearsal = (Rehearsal){0};
    stopwatch_run(&rehearsal->round, facts->now);

    Result result = rehearse_once(facts, settings, rehearsal->round.started);
    if (result.checks)
        return result;
    return with_wake(result, recheck_interval(settings) - stopwatch_run(&rehearsal->concluded, facts->now));
}

STAGE(stand_still)
{
    Result result = wait_for_change();
    RecordState record = facts->node.record.state;
    const Slot *slot = own_slot(facts);
    if (!record_is_usable(record))
        return with_status(result, REASON_BLOCKED,
                           "the annotation %s %s; put the node right by hand and remove it", KEY_CYCLE_RECORD,
                           record_problem(record));
    if (other_releases_cycle(facts))
        return with_status(
            result, REASON_BLOCKED,
            "the node is in a cycle of another release, under the lock %s; if no agent of that "
            "release runs here, run \"kubectl rota restore %s\"",
            other_releases_cycle(facts), facts->node.name);
    if (settings->dry_run)
        return with_status(
            result, REASON_BLOCKED,
            "the node is in a cycle, which an agent with --dry-run leaves alone; if no other agent "
            "runs here, remove that flag or run \"kubectl rota restore %s\"",
            facts->node.name);

    result.follows_lock = true;
    if (slot && slot->rota == RECORD_NEWER)
        return with_status(result, REASON_BLOCKED,
                           "this node's entry in the lock %s; upgrade rota again, or remove the entry",
                           record_problem(slot->rota));
    return with_status(
        with_wake(result, settings->reboot_timeout - time_since(facts, facts->requests.made_at)),
        REASON_REBOOTING, "the cycle record was removed, but the reboot has been asked for");
}
