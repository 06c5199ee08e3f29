#include "cycle/stages/maintenance.h"

#include "cycle/core/limits.h"
#include "cycle/stages/baseline.h"
#include "cycle/stages/boot.h"
#include "cycle/stages/commit.h"
#include "cycle/stages/cordon.h"
#include "cycle/stages/restoration.h"

void insist_on_drain(Settings *settings)
{
    settings->skip_drain = settings->force_reboot = false;
}

/* What has broken during the drain is not the maintenance's doing. */
STAGE(list_pods_for_commit)
{
    return await_fresh_pods(facts, settings, state->entered);
}

STAGE(hand_over)
{
    const CommitTerms terms = {CHECK_COUNT, CHECK_COUNT, REASON_DRAINING,
                               "the node is drained, and about to be handed over"};
    return commit_cycle(facts, settings, state, &terms);
}

STAGE(stay_in_maintenance)
{
    const Node *node = &facts->node;
    Result result = node->unschedulable ? wait_for_change() : keep_cordoned(facts, settings, state);
    char why[WHY_SIZE];
    describe_need(facts, why, sizeof(why));
    return with_status(result, REASON_MAINTENANCE,
                       "the node has been out since %s for %s; \"kubectl rota uncordon %s\" hands it back",
                       time_text_seconds(node->record.since).text, why, node->name);
}

/* A script may start a reboot and hand the node back at once. Only the default method is sure of the bus. */
STAGE(await_shutdown)
{
    Answer answer = answer_since(facts, settings, CHECK_NO_REBOOT_QUEUED, state->entered);
    Usec left = settings->reboot_timeout - time_since(facts, state->entered);
    if (settings->reboot_method != REBOOT_SYSTEMD || answer == ANSWER_YES || left <= 0)
        return done();
    Result poll = with_wake(ask_every(facts, CHECK_NO_REBOOT_QUEUED, state->entered, INHIBITOR_POLL), left);
    return answer == ANSWER_NONE
               ? poll
               : with_status(poll, REASON_RESTORING, "the node stays cordoned for up to %s, because %s",
                             duration_text(settings->reboot_timeout).text,
                             facts->answers[CHECK_NO_REBOOT_QUEUED].detail);
}

STAGE(restore_after_maintenance)
{
    Result result = write_restoration(facts, settings, state, NULL);
    NodePatch *patch = &result.effect->patch;
    (id_equal(&facts->node.record.boot_id, &facts->boot_id) ? note_no_reboot : note_reboot)(patch, facts);
    return result;
}
