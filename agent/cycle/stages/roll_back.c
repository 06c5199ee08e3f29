#include "cycle/stages/roll_back.h"

#include "cycle/core/back_off.h"
#include "records/account.h"

STAGE(roll_back)
{
    const Progress *progress = &facts->progress;
    Result result = with_status(write_node(facts), REASON_ROLLING_BACK, "rolling back: %s", progress->cause);
    History *history = node_patch_history(&result.effect->patch, &facts->node);
    result.deed = ENDS_CYCLE;
    account_end_cycle(history, progress->cycle, 0);
    account_note_rollback(history, &facts->node, progress->cause, facts->cluster_now);
    str_replace(&history->lock, facts->releases.own_lock);
    history->rollback_hook_due = check_applies(settings, hook_check(HOOK_ROLLBACK)) ||
                                 (facts->mistake[0] && history->rollback_hook_due);

    Usec back_off = progress->failed ? back_off_after_failures(settings, ++history->failed_cycles)
                                     : back_off_after_cancellations(++history->cancelled_cycles);
    if (back_off > 0)
        history->next_try = facts->cluster_now + back_off;
    return result;
}
