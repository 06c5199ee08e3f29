/* Correcting the records of an unmarked node that time has overtaken. */
#include "cycle/phases.h"

void tidy_records(Cycle *c)
{
    NodePatch *patch;
    if (strmap_has(&c->node.labels, KEY_CYCLE) && (patch = begin_node_write(c, ACTION_WRITE_NOTICE)))
        strmap_set(&patch->labels, KEY_CYCLE, NULL);

    History history = c->node.history;
    if (history.consecutive_reboots > 0 && c->answers[CHECK_SENTINEL].verdict == VERDICT_NO &&
        (patch = begin_node_write(c, ACTION_WRITE_NOTICE))) {
        history.consecutive_reboots = 0;
        node_patch_set_history(patch, &c->node, &history);
    }

    /* Written off, but back after all. */
    Lock *lock;
    if (c->lock_known && strmap_has(&c->lock.failed, c->node.uid.text) && (lock = begin_lock_write(c)))
        strmap_remove(&lock->failed, c->node.uid.text);
}
