#include "cycle/core/preflight.h"

#include "cycle/core/limits.h"

Check first_blocker(const Facts *facts)
{
    for (Check check = FIRST_GATE; check <= LAST_GATE; check++)
        if (facts->answers[check].verdict == VERDICT_NO || facts->answers[check].verdict == VERDICT_ERROR)
            return check;
    return CHECK_COUNT;
}

Result ask_gates(const Facts *facts, const Settings *settings, Check last, LocalTime since)
{
    for (Check check = FIRST_GATE; check <= last; check++) {
        Verdict verdict = answer_since(facts, settings, check, since);
        if (verdict == VERDICT_NONE)
            return ask(check, since);
        if (verdict != VERDICT_YES)
            return with_reason(cancel_because("%s", facts->answers[check].detail), REASON_BLOCKED);
    }
    return done();
}

static bool gates_stand_still(const Facts *facts, LocalTime since)
{
    Usec still_for = NEVER;
    FOR_EACH (answer, facts->answers + FIRST_GATE, LAST_GATE - FIRST_GATE + 1) {
        if (answer->pending.running && !is_before(answer->pending.started, since))
            return false;
        if (answer->verdict != VERDICT_NONE && !is_before(answer->asked, since))
            still_for = usec_min(still_for, time_since(facts, answer->answered));
    }
    return still_for > GATES_STAND_STILL_MOST;
}

Result ask_gates_in_one_go(const Facts *facts, const Settings *settings, Stopwatch *round)
{
    if (!round->running || gates_stand_still(facts, round->started))
        *round = (Stopwatch){true, facts->now};
    return ask_gates(facts, settings, LAST_GATE, round->started);
}
