#include "records/account.h"

#include "base/array.h"
#include "base/text.h"

/* Of the history, the pending update and the cycle record. With the other keys, a Node then has under 4 KiB,
 * or 6 KiB in a cycle.
 */
#define SIZE_AT_REST 3600
#define SIZE_IN_CYCLE 5700
/* Baselines with fewer leave room for all past cycles. */
#define FEW_DIGESTS 60

PastCycle account_open(const Node *node, Usec started)
{
    const CycleRecord *record = &node->record;
    PastCycle cycle = {.started = started, .verdict = HEALTH_PENDING};
    if (record->cycle != started) {
        TEXT_COPY(cycle.why, "another agent began the cycle");
        return cycle;
    }
    cycle.purpose = record->purpose;
    cycle.needed =
        record->needed_since ? record->needed_since : usec_min(node_needed_since(node, started), started);
    cycle.update = record->update;
    if (cycle_record_is_committed(record))
        cycle.committed = record->install_began ? record->install_began : record->since;
    cycle.kernel_before = cycle_record_is_committed(record) ? record->kernel : node->kernel;
    TEXT_COPY(cycle.why, record->why[0] ? record->why : "sentinel");
    return cycle;
}

static PastCycle find_or_open(const History *history, const Node *node, Usec started)
{
    const PastCycle *known = past_cycles_find(&history->past, started);
    return known ? *known : account_open(node, started);
}

void account_end_cycle(History *history, Usec cycle, Usec restored)
{
    if (cycle != history->cycle)
        history->first_try = history->restored ? 0 : history->first_try ? history->first_try : history->cycle;
    history->cycle = cycle;
    history->restored = restored;
}

void account_note_rollback(History *history, const Node *node, const char *cause, Usec now)
{
    PastCycle cycle = find_or_open(history, node, history->cycle);
    TEXT_COPY(history->last_rollback, cause);
    cycle.verdict = HEALTH_NONE;
    cycle.ended = now;
    TEXT_COPY(cycle.cause, history->last_rollback);
    past_cycles_put(&history->past, &cycle);
}

static void put_verdict(History *history, PastCycle cycle)
{
    const Health *health = &history->health;
    cycle.verdict = health->verdict;
    cycle.canary = health->canary;
    cycle.kernel_after = health->kernel_after;
    if (health->cause[0] || !(cycle.reverted_from.text[0] || health->untested))
        TEXT_COPY(cycle.cause, health->cause);
    past_cycles_put(&history->past, &cycle);
}

void account_begin_verdict(History *history, const Node *node, Usec started, Usec booted, Usec now)
{
    node_begin_health(node, started, now, &history->health);
    PastCycle cycle = find_or_open(history, node, started);
    if (node->record.install_began && !node->record.installed)
        booted = now; /* The install has just failed. */
    /* A cycle that lost its power in mid-drain has no commit. */
    cycle.committed = cycle.committed ? cycle.committed : booted;
    cycle.booted = cycle.booted ? cycle.booted : booted;
    if (!cycle.restored && history->cycle == started)
        cycle.restored = now;
    cycle.ended = 0;
    put_verdict(history, cycle);
}

void account_begin_reversion(History *history, const Node *node, Usec started, Usec booted, Usec now)
{
    account_begin_verdict(history, node, started, booted, now);
    Health *health = &history->health;
    health->kernel_after = node->kernel;
    health->expected_kernel = (Id){0};
    health->cause[0] = '\0';
    health->expires = health->last_crash = health->recovers_at = 0;
    health->passed = health->vouches_until = health->probation_ends = health->doubted = health->carried = 0;
    health->crashes = 0;
    health->canary = health->tainted = health->unpatched = false;
    digests_clear(&health->blamed);

    PastCycle cycle = find_or_open(history, node, started);
    cycle.reverted_from = history->trial.kernel;
    TEXT_COPY(cycle.cause, history->trial.cause);
    put_verdict(history, cycle);
}

/* A cycle that has dropped out of the account stays out. */
static void end_verdict(History *history, Usec now)
{
    PastCycle *cycle = past_cycles_find(&history->past, history->health.cycle);
    if (!cycle)
        return;
    cycle->ended = cycle->ended ? cycle->ended : now;
    put_verdict(history, *cycle);
}

void account_fail(History *history, const char *cause, Usec now)
{
    health_fail(&history->health, cause);
    end_verdict(history, now);
}

void account_conclude(History *history, HealthVerdict verdict, Usec probation_ends, Usec now)
{
    health_conclude(&history->health, verdict, probation_ends);
    end_verdict(history, now);
}

static size_t count_digests(const Baseline *baseline)
{
    return baseline->revisions.count + baseline->evicted.count + baseline->displaced.count +
           baseline->unhealthy.count;
}

void account_make_room(NodePatch *patch, const Node *node)
{
    const History *history = patch->history_edit == EDIT_SET ? &patch->history : &node->history;
    const CycleRecord *record = patch->record_edit == EDIT_KEEP ? &node->record : &patch->record;
    const PendingUpdate *update = patch->update_edit == EDIT_KEEP ? &node->update : &patch->update;
    if (count_digests(&record->baseline) + count_digests(&history->health.baseline) < FEW_DIGESTS &&
        history->trial.state == TRIAL_NONE && update->state != RECORD_OK)
        return;
    CLEANUP(free) char *record_text = record->state == RECORD_OK ? cycle_record_encode(record) : NULL;
    size_t room = record_text || history->health.verdict == HEALTH_PENDING ? SIZE_IN_CYCLE : SIZE_AT_REST;
    CLEANUP(free) char *update_text = update->state == RECORD_OK ? pending_update_encode(update) : NULL;
    room -= update_text ? strlen(KEY_UPDATE) + strlen(update_text) : 0;
    while (history->past.count > 1) {
        CLEANUP(free) char *text = history_encode(history);
        if (strlen(text) + (record_text ? strlen(record_text) : 0) <= room)
            return;
        History *shorter = node_patch_history(patch, node);
        ARRAY_REMOVE(shorter->past.items, shorter->past.count, shorter->past.items);
        history = shorter;
    }
}
