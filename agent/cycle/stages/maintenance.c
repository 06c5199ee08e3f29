#include "cycle/stages/maintenance.h"

#include "cycle/core/limits.h"
#include "cycle/stages/baseline.h"
#include "cycle/stages/boot.h"
#include "cycle/stages/commit.h"
#include "cycle/stages/restoration.h"
#include "records/grants.h"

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
    Result result = wait_for_change();
    if (!node->unschedulable) {
        result = write_node(facts);
        result.effect->patch.cordon_edit = EDIT_SET;
        node_patch_record(&result.effect->patch, node, node->record.phase)->cordon = CORDON_OURS;
    }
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
    if (!id_equal(&facts->node.record.boot_id, &facts->boot_id)) {
        note_reboot(patch, facts);
        return result;
    }
    grants_use_up_approval(patch, &facts->node);
    /* With no boot, the containers are the same ones, and what they report is current. */
    digests_clear(&node_patch_history(patch, &facts->node)->health.baseline.containers);
    return result;
}
