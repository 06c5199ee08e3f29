#include "cycle/stages/reboot.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/limits.h"
#include "cycle/stages/commit.h"
#include "cycle/stages/cordon.h"
#include "cycle/stages/evict.h"
#include "records/grants.h"

STAGE(check_host_before_cordon)
{
    bool by_sentinel = facts->purpose != PURPOSE_UPDATE && !reboot_is_ordered(facts);
    Result result = by_sentinel ? require_before_cordon(facts, settings, state, CHECK_SENTINEL) : done();
    if (result.kind == DONE)
        result = require_before_cordon(facts, settings, state, CHECK_REBOOT_METHOD);
    return result.kind == DONE ? require_before_cordon(facts, settings, state, CHECK_INHIBITORS) : result;
}

STAGE(await_inhibitors)
{
    Answer answer = answer_since(facts, settings, CHECK_INHIBITORS, state->entered);
    if (answer == ANSWER_YES)
        return done();
    Result poll = ask_every(facts, CHECK_INHIBITORS, state->entered, INHIBITOR_POLL);
    return answer == ANSWER_NONE ? poll
                                 : hold_back(facts, poll, time_watched_since(facts, state->entered),
                                             facts->answers[CHECK_INHIBITORS].detail);
}

STAGE(announce_reboot)
{
    Result result = done();
    if (drain_is_forced(facts, settings))
        events_add(&result.events, EVENT_REBOOTING, &facts->node,
                   "rebooting by --force-reboot, although the drain timed out: %s", facts->drain.detail);
    else
        events_add(&result.events, EVENT_REBOOTING, &facts->node, "rebooting the node");
    return result;
}

/* Meanwhile it lists the system pods again: what has broken during the drain is not the reboot's doing. */
STAGE(await_announcement)
{
    LocalTime since = time_plus(state->entered, -PODS_FRESH_FOR);
    Answer listed = answer_since(facts, settings, CHECK_OWN_PODS, since);
    Result result = wait_for_change();
    if (listed != ANSWER_YES)
        result = ask_every(facts, CHECK_OWN_PODS, since, NEXT_ROUND_AFTER);
    if (answer_since(facts, settings, CHECK_ANNOUNCED, state->entered) == ANSWER_NONE)
        result = with_wait(result, ask(CHECK_ANNOUNCED, state->entered));
    if (listed == ANSWER_ERROR)
        return hold_back(facts, result, time_watched_since(facts, state->entered),
                         facts->answers[CHECK_OWN_PODS].detail);
    return result.checks ? with_status(result, REASON_REBOOTING, REBOOTING_MESSAGE) : done();
}

/* The baseline stays that of before the install. */
static void note_reboot_after_install(NodePatch *patch, const Facts *facts)
{
    patch->record.expected_kernel = expected_kernel(facts);
    grants_note_request(&patch->record, &facts->node);
}

static Result commit_and_request(const Facts *facts, const Settings *settings, StageState *state,
                                 CommitKind kind)
{
    const CommitTerms terms = {.first_check = reboot_is_ordered(facts) ? CHECK_COUNT : CHECK_SENTINEL,
                               .last_check = CHECK_INHIBITORS,
                               .reason = REASON_REBOOTING,
                               .message = REBOOTING_MESSAGE,
                               .kind = kind,
                               .amend = kind == COMMIT_AFTER_INSTALL ? note_reboot_after_install : NULL};
    Result result = commit_cycle(facts, settings, state, &terms);
    return result.kind == DONE ? act(EFFECT_REBOOT) : result;
}

STAGE(request_reboot)
{
    return commit_and_request(facts, settings, state, COMMIT_FIRST);
}

STAGE(request_reboot_after_install)
{
    return commit_and_request(facts, settings, state, COMMIT_AFTER_INSTALL);
}

STAGE(request_reboot_again)
{
    return commit_and_request(facts, settings, state, COMMIT_REPEATED);
}
