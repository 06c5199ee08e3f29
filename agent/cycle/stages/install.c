#include "cycle/stages/install.h"

#include "cycle/core/health.h"
#include "cycle/core/limits.h"
#include "cycle/core/update.h"
#include "cycle/core/version_gates.h"
#include "cycle/stages/boot.h"
#include "cycle/stages/commit.h"
#include "cycle/stages/evict.h"
#include "cycle/stages/restoration.h"

/* The last check may be hours old, and a drain for nothing is what hurts. */
STAGE(confirm_update)
{
    Answer answer = answer_since(facts, settings, CHECK_UPDATES, state->entered);
    Usec left = UPDATE_CONFIRMED_WITHIN - time_since(facts, state->entered);
    if (answer == ANSWER_NONE && left <= 0)
        return fail_because("the check for updates has not ended within %s",
                            duration_text(UPDATE_CONFIRMED_WITHIN).text);
    if (answer == ANSWER_NONE)
        return with_wake(ask_and_tell(facts, CHECK_UPDATES, state->entered, REASON_DRAINING,
                                      "checking once more what there is to install"),
                         left);
    if (answer != ANSWER_YES)
        return fail_because("the check for updates has failed: %s", facts->answers[CHECK_UPDATES].detail);
    return id_equal(&facts->seen[CHECK_UPDATES].update, &facts->progress.update)
               ? done()
               : fail_because("the check before the drain has found another update than the one before it");
}

/* Waiting for the next check bounds a node's updates to one in each period, whatever the checks print. */
static void note_install(NodePatch *patch, const Facts *facts)
{
    patch->record.install_began = facts->cluster_now;
    patch->record.boot_id = facts->boot_id;
    patch->update_edit = EDIT_SET;
    patch->update =
        (PendingUpdate){RECORD_OK, xstrdup(facts->releases.own_lock), facts->update.checked, .taken = true};
}

STAGE(commit_to_install)
{
    const CommitTerms terms = {CHECK_COUNT, CHECK_INHIBITORS, REASON_DRAINING,
                               "the node is drained, and about to install its update", .amend = note_install};
    return commit_cycle(facts, settings, state, &terms);
}

/* Without the record, the next check comes at once. */
void undo_install(const Node *node, NodePatch *patch)
{
    if (node->record.install_began && !node->record.installed)
        node_patch_forget_update(patch, node);
}

static Result note_installed(const Facts *facts, const Settings *settings)
{
    const Node *node = &facts->node;
    Result result = write_node(facts);
    CycleRecord *record = node_patch_record(&result.effect->patch, node, PHASE_INSTALLING);
    record->installed = facts->cluster_now;
    record->expires = settings->lock_ttl > 0 ? facts->cluster_now + settings->lock_ttl : 0;
    if (!id_equal(&record->boot_id, &facts->boot_id))
        node_patch_history(&result.effect->patch, node)->last_reboot = facts->cluster_now;
    record->boot_id = facts->boot_id;
    return result;
}

static Result fail_install(const Facts *facts, const Settings *settings)
{
    if (facts->node.history.health.cycle == facts->node.record.cycle)
        return fail_health(facts, settings,
                           (Fault){facts->answers[CHECK_INSTALLED].detail, .gives_up = true});
    /* Nothing speaks against a kernel that was never booted. */
    Result result = write_node(facts);
    begin_health(&result.effect->patch, facts, settings)->expected_kernel = (Id){0};
    return result;
}

/* Waits for the host job. Each try begins with a look at the pods, which update_job_step goes by. */
static Result await_job(const Facts *facts, const Settings *settings, const StageState *state)
{
    const LastAnswer *job = &facts->answers[CHECK_INSTALLED];
    if (job->pending.running)
        return wait_for_change();
    bool tried = answer_since(facts, settings, CHECK_INSTALLED, state->entered) != ANSWER_NONE;
    Result pause = wait_for(tried ? HOST_JOB_RETRY_FIRST - time_since(facts, job->answered) : 0);
    if (pause.kind != DONE)
        return pause;
    LocalTime since = time_plus(tried ? job->answered : state->entered, -ROUND_GOOD_FOR);
    Answer drained = answer_since(facts, settings, CHECK_DRAINED, since);
    return drained == ANSWER_YES || drained == ANSWER_NO
               ? ask(CHECK_INSTALLED, facts->now)
               : ask_every(facts, CHECK_DRAINED, since, NEXT_ROUND_AFTER);
}

/* Only the job's own word ends this. It may well have taken the bus away. */
STAGE(install)
{
    const char *why = facts->node.record.why, *detail = facts->answers[CHECK_INSTALLED].detail;
    Answer answer = answer_since(facts, settings, CHECK_INSTALLED, state->entered);
    if (answer == ANSWER_YES)
        return note_installed(facts, settings);
    if (answer == ANSWER_NO)
        return facts->seen[CHECK_INSTALLED].untouched ? fail_because("%s", detail)
                                                      : fail_install(facts, settings);
    Result wait = await_job(facts, settings, state);
    bool lost = answer == ANSWER_ERROR &&
                time_since(facts, facts->answers[CHECK_INSTALLED].answered) < RECHECK_AT_LEAST_EVERY;
    if (!lost)
        return with_status(wait, REASON_INSTALLING, "installing %s", why);
    return with_status(with_wake(wait, RECHECK_AT_LEAST_EVERY), REASON_INSTALLING,
                       "installing %s; the job is looked for again, because %s", why, detail);
}

/* The status tells of the failure. */
STAGE(stay_out_after_failure)
{
    return with_status(wait_for_change(), REASON_UNHEALTHY, "the install has failed");
}

STAGE(require_need_for_reboot)
{
    /* After a power cut, only that tells which kernel runs. */
    if (!id_equal(&facts->node.boot_id, &facts->boot_id))
        return with_status(wait_for_change(), REASON_INSTALLING,
                           "waiting for the Node to report this boot's ID");
    const char *problem = facts->answers[CHECK_SENTINEL].detail;
    Answer answer = answer_since(facts, settings, CHECK_SENTINEL, state->entered);
    if (answer == ANSWER_NONE)
        return ask(CHECK_SENTINEL, state->entered);
    answer = reboot_is_ordered(facts) ? ANSWER_YES : answer;
    if (answer == ANSWER_ERROR)
        return hold_back(facts, ask_every(facts, CHECK_SENTINEL, state->entered, NEXT_ROUND_AFTER),
                         time_watched_since(facts, state->entered), problem);
    if (answer == ANSWER_NO)
        return cancel_because("the host asks for no reboot");
    if (in_reboot_loop(facts, settings))
        return fail_because("the host has gone on asking for one after %d in a row",
                            facts->node.history.consecutive_reboots);
    /* Others count the node as failed by now, and one of them may be out. */
    Usec expires = facts->node.record.expires, left = time_until(facts, expires ? expires : NEVER);
    if (left <= 0)
        return fail_because("--lock-ttl has passed");
    return with_wake(done(), left);
}

/* The one thing that an operator can still stop. */
STAGE(heed_kernel_holds)
{
    Result result = facts->lock_known ? check_kernel_holds(facts) : wait_for_change();
    result.kind = result.kind == CANCEL ? FAIL : result.kind;
    result.follows_lock = true;
    return result;
}

/* A reboot that is put off takes a cycle of its own, with that one's gates and verdict. */
STAGE(restore_after_install)
{
    if (reboot_need(facts) == ANSWER_NONE)
        return wait_for_change();
    Result result = write_restoration(facts, settings, state, NULL);
    note_no_reboot(&result.effect->patch, facts);
    if (reboot_need(facts) == ANSWER_NO && !facts->progress.failed)
        return result;

    History *history = node_patch_history(&result.effect->patch, &facts->node);
    PastCycle cycle = *past_cycles_find(&history->past, history->cycle);
    history->health.untested = true;
    history->health.expected_kernel = (Id){0};
    TEXT_FORMAT(cycle.cause, "the reboot is put off%s%s", facts->progress.failed ? ": " : "",
                facts->progress.failed ? facts->progress.cause : "");
    past_cycles_put(&history->past, &cycle);
    return result;
}

/* After the reboot, since firmware shows its new version only then. */
STAGE(verify_update)
{
    const History *history = &facts->node.history;
    const LastAnswer *last = &facts->answers[CHECK_PATCHED];
    Usec left = health_time_left(facts, NEVER);
    if (!verdict_is_pending(facts) || !history->health.update.text[0] || history->health.untested ||
        !history_judges_rollout(history))
        return done();
    if (facts->mistake[0] && !installs_updates(settings))
        return with_status(wait_for(left), REASON_COOLING, "the settings have lost the check for updates");

    Answer answer = answer_since(facts, settings, CHECK_PATCHED, state->entered);
    if (answer == ANSWER_NO)
        return fail_health(facts, settings, (Fault){last->detail, .unpatched = true});
    if (answer == ANSWER_YES || left <= 0)
        return done();
    Usec retry = update_check_retry(settings, time_between(state->entered, last->answered));
    Result poll = with_wake(ask_every(facts, CHECK_PATCHED, state->entered, retry), left);
    return with_status(poll, REASON_COOLING, "checking that the update is installed%s%s",
                       answer == ANSWER_ERROR ? ": " : "", answer == ANSWER_ERROR ? last->detail : "");
}
