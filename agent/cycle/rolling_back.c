/* Rolling back: the cycle ends without a reboot. Once the mark is gone, cooling releases the slot at once. */
#include "cycle/phases.h"

#define BACK_OFF_LEAST (1 * MINUTES)
#define BACK_OFF_MOST (6 * HOURS)

__attribute__((format(printf, 3, 0))) static void undo(Cycle *c, Rollback kind, const char *format,
                                                       va_list args)
{
    History history = c->node.history;
    text_vformat(history.last_rollback, sizeof(history.last_rollback), format, args);
    const char *obstacle = refusal(c, ACTION_WRITE_NODE);
    say(c, REASON_ROLLING_BACK, "rolling back: %s%s%s", history.last_rollback, obstacle ? "; " : "",
        obstacle ? obstacle : "");
    c->step.evict = false;
    c->turn.round = (Round){0};

    NodePatch *patch = begin_node_write(c, ACTION_WRITE_NODE);
    if (!patch)
        return;
    history.cycle = c->node.record.cycle;
    history.restored = 0;
    if (kind == ROLLBACK_FAILED) {
        Usec first = usec_max(BACK_OFF_LEAST, c->settings->period);
        history.next_try =
            c->now.cluster + usec_doubled(first, history.failed_cycles++, usec_max(first, BACK_OFF_MOST));
    }
    node_patch_undo_cycle(patch, &c->node);
    node_patch_set_history(patch, &c->node, &history);
    c->on_success = &c->turn.finished;
}

void roll_back(Cycle *c, Rollback kind, const char *format, ...)
{
    if (may_have_asked(c)) {
        c->step.evict = false;
        return;
    }
    va_list args;
    va_start(args, format);
    undo(c, kind, format, args);
    va_end(args);
}

void abandon_reboot(Cycle *c, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    undo(c, ROLLBACK_FAILED, format, args);
    va_end(args);
}
