#include "records/account.h"

#include "base/array.h"
#include "base/text.h"

/* Of the history and the cycle record. With the other keys, a Node then has under 4 KiB, or 6 KiB in a cycle.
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
    cycle.needed =
        record->needed_since ? record->needed_since : usec_min(node_needed_since(node, started), started);
    cycle.committed = record->phase == PHASE_REBOOTING ? record->since : 0;
    cycle.kernel_before = record->phase == PHASE_REBOOTING ? record->kernel : node->kernel;
    TEXT_COPY(cycle.why, record->why[0] ? record->why : "sentinel");
    return cycle;
}

static PastCycle find_or_open(const History *history, const Node *node, Usec started)
{
    const PastCycle *known = past_cycles_find(&history->past, started);
    return known ? *known : account_open(node, started);
}

static void note_rollback(History *history, const Node *node, Usec now)
{
    PastCycle cycle = find_or_open(history, node, history->cycle);
    cycle.verdict = HEALTH_NONE;
    cycle.ended = now;
    TEXT_COPY(cycle.cause, history->last_rollback);
    past_cycles_put(&history->past, &cycle);
}

static void note_verdict(History *history, const Node *node, Usec booted, Usec now)
{
    const Health *health = &history->health;
    PastCycle cycle = find_or_open(history, node, health->cycle);
    /* A cycle that lost its power in mid-drain has no commit. */
    cycle.committed = cycle.committed ? cycle.committed : booted;
    cycle.booted = cycle.booted ? cycle.booted : booted;
    if (!cycle.restored && history->cycle == health->cycle)
        cycle.restored = now;
    if (health->verdict == HEALTH_PENDING || !cycle.ended)
        cycle.ended = health->verdict == HEALTH_PENDING ? 0 : now;
    cycle.verdict = health->verdict;
    cycle.canary = health->canary;
    cycle.kernel_after = health->kernel_after;
    TEXT_COPY(cycle.cause, health->cause);
    past_cycles_put(&history->past, &cycle);
}

static void note_changes(NodePatch *patch, const Node *node, Usec booted, Usec now)
{
    const History *old = &node->history;
    History *history = &patch->history;
    const Health *health = &history->health;
    if (patch->history_edit != EDIT_SET)
        return;

    bool ends = history->cycle != old->cycle;
    if (ends)
        history->first_try = old->restored ? 0 : old->first_try ? old->first_try : old->cycle;
    bool new_verdict = health->cycle != old->health.cycle;
    /* A verdict that outlasts its cycle's place in the account is not told again. */
    bool changed = health->verdict != old->health.verdict &&
                   (old->health.verdict == HEALTH_PENDING || past_cycles_find(&history->past, health->cycle));
    if (health->cycle && (new_verdict || changed || (ends && health->cycle == history->cycle)))
        note_verdict(history, node, booted, now);
    else if (ends && history->cycle)
        note_rollback(history, node, now);
}

static size_t count_digests(const Baseline *baseline)
{
    return baseline->revisions.count + baseline->evicted.count + baseline->displaced.count +
           baseline->unhealthy.count;
}

/* A large baseline takes its room from the oldest past cycles. */
static void make_room(NodePatch *patch, const Node *node)
{
    const History *history = patch->history_edit == EDIT_SET ? &patch->history : &node->history;
    const CycleRecord *record = patch->record_edit == EDIT_KEEP ? &node->record : &patch->record;
    if (count_digests(&record->baseline) + count_digests(&history->health.baseline) < FEW_DIGESTS)
        return;
    CLEANUP(free) char *record_text = record->state == RECORD_OK ? cycle_record_encode(record) : NULL;
    size_t room = record_text || history->health.verdict == HEALTH_PENDING ? SIZE_IN_CYCLE : SIZE_AT_REST;
    while (history->past.count > 1) {
        CLEANUP(free) char *text = history_encode(history);
        if (strlen(text) + (record_text ? strlen(record_text) : 0) <= room)
            return;
        History *shorter = node_patch_history(patch, node);
        ARRAY_REMOVE(shorter->past.items, shorter->past.count, shorter->past.items);
        history = shorter;
    }
}

void account_update(NodePatch *patch, const Node *node, Usec booted, Usec now)
{
    note_changes(patch, node, booted, now);
    make_room(patch, node);
}
