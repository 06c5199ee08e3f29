/* Idle: no reboot is needed, or that is not known. */
#include "cycle/phases.h"

void stay_idle(Cycle *c)
{
    /* With the lock unread this node may hold a slot, so "not required" could be too early. */
    if (!lock_was_tried(c))
        return;
    const char *cause;
    Verdict able = preflight(c, &cause);
    if (cycle_need(c) == VERDICT_ERROR)
        say(c, REASON_CHECK_FAILED, "cannot tell whether a reboot is needed: %s",
            answer_detail(c, CHECK_SENTINEL));
    else if (cycle_need(c) == VERDICT_NO && able == VERDICT_NO)
        say(c, REASON_CHECK_FAILED, "no reboot is needed now, but none would work: %s", cause);
    else if (cycle_need(c) == VERDICT_NO && able == VERDICT_YES)
        say(c, REASON_NOT_REQUIRED, "no reboot is needed");

    if (cycle_need(c) != VERDICT_NONE && c->lock_known && is_witness(c)) {
        Lock *lock = begin_lock_write(c);
        if (lock)
            lock_resign_coordinator(lock);
    }
    /* A last read, since nothing will correct what the watch has left us with. */
    if (c->step.follow_lock) {
        c->step.follow_lock = c->lock_known = false;
        know_lock(c);
    }
}
