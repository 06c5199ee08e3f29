#include "cycle/chores/recovery.h"

#include "cycle/health.h"

typedef struct Recovery {
    Stopwatch watching, absence;
} Recovery;

STAGE(watch_for_recovery)
{
    const Node *node = &facts->node;
    Recovery *recovery = stage_memory(state, sizeof(*recovery));
    if (node->history.health.verdict != HEALTH_FAILED || node->history.hook_due ||
        node->record.state != RECORD_ABSENT || facts->checkpoint == AT_KUREDS_SLOT ||
        !history_is_ours(facts)) {
        *recovery = (Recovery){0};
        return done();
    }

    CLEAR(examination_clear) Examination found = {0};
    stopwatch_run(&recovery->watching, facts->now);
    Result result = examine(facts, settings, recovery->watching.started, &recovery->absence, &found);
    if (result.kind != DONE)
        return result;
    result = write_node(facts);
    health_conclude(&node_patch_history(&result.effect->patch, node)->health, HEALTH_RECOVERED);
    return result;
}

/* It may be back as a new Node of the same name. */
STAGE(leave_failed_nodes)
{
    const Node *node = &facts->node;
    const Failures *failed = &facts->lock.failed;
    bool halted = lock_halts(&facts->lock, settings->max_failed_nodes);
    if (node->record.state != RECORD_ABSENT || health_is_in_doubt(&node->history.health))
        return done();
    for (size_t i = 0; i < failed->count; i++) {
        if (!streq(failed->items[i].node, node->name) || (halted && failed->items[i].recovered))
            continue;
        Result result = write_lock(facts);
        if (halted)
            result.effect->lock.failed.items[i].recovered = true;
        else
            failures_remove(&result.effect->lock.failed, i);
        return result;
    }
    return done();
}
