#include "cli/verbs/kernels/tally.h"

#include "base/array.h"
#include "base/kernel_version.h"
#include "base/text.h"

static KernelRow *row_of(KernelTally *tally, const Id *release)
{
    FOR_EACH (row, tally->rows, tally->count)
        if (id_equal(&row->release, release))
            return row;
    return ARRAY_APPEND(tally->rows, tally->count, (KernelRow){*release});
}

/* What one node has made of one kernel. */
typedef struct Experience {
    Id release;
    bool failed;
    Usec passed; /* The first time since it last failed. */
} Experience;

typedef struct Experiences {
    Experience *items;
    size_t count;
} Experiences;

/* `passed` is 0 for a failure. */
static void note(Experiences *all, const Id *release, Usec passed)
{
    if (!release->text[0])
        return;
    Experience *known = NULL;
    FOR_EACH (each, all->items, all->count)
        known = id_equal(&each->release, release) ? each : known;
    if (!known)
        known = ARRAY_APPEND(all->items, all->count, (Experience){*release});
    known->failed = !passed;
    known->passed = passed && known->passed ? known->passed : passed;
}

static void note_cycle(Experiences *all, const Node *node, const PastCycle *cycle)
{
    const Health *health = &node->history.health;
    const Trial *trial = &node->history.trial;
    if (cycle->reverted_from.text[0]) {
        bool excused = trial->state != TRIAL_REVERTED && id_equal(&trial->kernel, &cycle->reverted_from) &&
                       purpose_has_row(cycle->purpose, MAY_BRING_KERNEL);
        if (!excused)
            note(all, &cycle->reverted_from, 0);
        return;
    }
    bool tried_kernel =
        cycle->purpose == PURPOSE_REBOOT ||
        (cycle->purpose == PURPOSE_UPDATE && !id_equal(&cycle->kernel_before, &cycle->kernel_after));
    if (!tried_kernel || cycle->verdict < HEALTH_PASSED)
        return;
    /* A node that has not got its kernel says nothing of the one that it has kept. */
    bool missed = health->cycle == cycle->started &&
                  kernel_version_is_behind(cycle->kernel_after.text, health->expected_kernel.text);
    note(all, missed ? &health->expected_kernel : &cycle->kernel_after,
         cycle->verdict == HEALTH_PASSED ? cycle->ended : 0);
}

static void add_experiences(KernelTally *tally, const Node *node)
{
    Experiences all = {0};
    FOR_EACH (cycle, node->history.past.items, node->history.past.count)
        note_cycle(&all, node, cycle);

    /* A node that is down or cut off cannot store its failure. */
    const Failure *counted = failures_find(&tally->lock->failed, &node->uid);
    if (counted && !counted->recovered && !health_is_in_doubt(&node->history.health) &&
        counted->cycle == node->history.health.cycle)
        note(&all, &counted->kernel_after, 0);
    if (node_is_overdue(node, tally->now) || (counted && counted->cycle == node->record.cycle))
        note(&all, &node->record.expected_kernel, 0);

    FOR_EACH (each, all.items, all.count) {
        KernelRow *row = row_of(tally, &each->release);
        row->failed += each->failed;
        row->passed += !each->failed;
        if (!each->failed && node->ready && id_equal(&each->release, &node->kernel))
            row->since = row->since ? usec_min(row->since, each->passed) : each->passed;
    }
    free(all.items);
}

void kernel_tally_add(KernelTally *tally, const Node *node)
{
    bool rebooting =
        node->record.state == RECORD_OK && purpose_has_row(node->record.purpose, MAY_BRING_KERNEL);
    const Id *expected = rebooting ? &node->record.expected_kernel : &node->ticket.kernel;
    if (node->kernel.text[0]) {
        KernelRow *row = row_of(tally, &node->kernel);
        row->running++;
        row->in_doubt |= node_is_on_probation(node) && (node->history.health.doubted || !node->ready);
    }
    if (expected->text[0] && !id_equal(expected, &node->kernel)) {
        KernelRow *row = row_of(tally, expected);
        row->expected++;
        row->in_doubt |= node_is_down_for_reboot(node);
    }
    tally->unknown += !expected->text[0] && node->condition.required == ANSWER_YES;
    add_experiences(tally, node);
}

/* One that no node knows has a row of its own. */
static void add_listed(KernelTally *tally, const VersionList *list)
{
    FOR_EACH (item, list->items, list->count) {
        bool known = false;
        FOR_EACH (row, tally->rows, tally->count)
            known |= kernel_version_names(item->version.text, row->release.text);
        if (!known)
            row_of(tally, &item->version);
    }
}

static int compare_rows(const void *first, const void *second)
{
    const char *a = ((const KernelRow *)first)->release.text, *b = ((const KernelRow *)second)->release.text;
    return kernel_version_is_below(a, b) ? 1 : kernel_version_is_below(b, a) ? -1 : strcmp(a, b);
}

void kernel_tally_finish(KernelTally *tally)
{
    tally->held = version_list_parse(KERNELS, tally->lock->held[KERNELS], tally->now);
    tally->approved = version_list_parse(KERNELS, tally->lock->approved[KERNELS], tally->now);
    add_listed(tally, &tally->held);
    add_listed(tally, &tally->approved);
    FOR_EACH (row, tally->rows, tally->count) {
        const ListedVersion *hold = version_list_find(&tally->held, row->release.text);
        const ListedVersion *approval = version_list_find_approval(&tally->approved, row->release.text);
        row->hold = hold ? hold->steering : row->hold;
        row->approval = approval ? approval->steering : row->approval;
    }
    if (tally->count > 0)
        qsort(tally->rows, tally->count, sizeof(*tally->rows), compare_rows);
}

void kernel_tally_clear(KernelTally *tally)
{
    free(tally->rows);
    version_list_clear(&tally->held);
    version_list_clear(&tally->approved);
}

bool kernel_has_been_good(const KernelTally *tally, const KernelRow *row, Usec duration)
{
    return row->since && tally->now - row->since >= duration && row->failed == 0 && !row->in_doubt &&
           !row->hold.set && !tally->held.fault[0];
}
