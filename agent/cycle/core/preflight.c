#include "cycle/core/preflight.h"

#include "cycle/core/limits.h"

static bool is_for_purpose(const Facts *facts, Check check)
{
    static const unsigned ONLY[CHECK_COUNT] = {
        [CHECK_REBOOT_METHOD] = MAY_BOOT,       [CHECK_INHIBITORS] = MAY_BOOT,
        [CHECK_ALERTS] = NEEDS_A_HEALTHY_FLEET, [CHECK_QUERIES] = NEEDS_A_HEALTHY_FLEET,
        [CHECK_BOOT_LOADER] = MAY_BRING_KERNEL,
    };
    return purpose_has_row(facts->purpose, ONLY[check]);
}

Check first_blocker(const Facts *facts)
{
    for (Check check = FIRST_PREFLIGHT; check <= LAST_PREFLIGHT; check++)
        if (is_for_purpose(facts, check) &&
            (facts->answers[check].value == ANSWER_NO || facts->answers[check].value == ANSWER_ERROR))
            return check;
    return CHECK_COUNT;
}

Result run_preflight(const Facts *facts, const Settings *settings, Check last, LocalTime since)
{
    for (Check check = FIRST_PREFLIGHT; check <= last; check++) {
        Answer answer =
            is_for_purpose(facts, check) ? answer_since(facts, settings, check, since) : ANSWER_YES;
        if (answer == ANSWER_NONE)
            return ask(check, since);
        if (answer != ANSWER_YES)
            return with_reason(cancel_because("%s", facts->answers[check].detail), REASON_BLOCKED);
    }
    return done();
}

static bool preflight_has_paused(const Facts *facts, LocalTime since)
{
    Usec still_for = NEVER;
    FOR_EACH (answer, facts->answers + FIRST_PREFLIGHT, LAST_PREFLIGHT - FIRST_PREFLIGHT + 1) {
        if (answer->pending.running && !is_before(answer->pending.started, since))
            return false;
        if (answer->value != ANSWER_NONE && !is_before(answer->asked, since))
            still_for = usec_min(still_for, time_since(facts, answer->answered));
    }
    return still_for > PREFLIGHT_PAUSE_MOST;
}

Result run_preflight_in_one_go(const Facts *facts, const Settings *settings, Stopwatch *round)
{
    if (!round->running || preflight_has_paused(facts, round->started))
        *round = (Stopwatch){true, facts->now};
    return run_preflight(facts, settings, LAST_PREFLIGHT, round->started);
}
