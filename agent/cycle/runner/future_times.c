#include "cycle/runner/future_times.h"

#include "cycle/core/back_off.h"
#include "cycle/core/limits.h"

/* When `stored` was first seen to lie beyond `latest`, or 0 if it never did. */
static Usec first_seen(FutureTimes *future, Usec stored, Usec latest, Usec now)
{
    FOR_EACH (time, future->times, (size_t)usec_min((Usec)future->count, FUTURE_TIMES_KEPT))
        if (time->stored == stored)
            return time->first_seen;
    if (stored <= latest + CLOCK_TOLERANCE)
        return 0;
    size_t at = future->count++ % FUTURE_TIMES_KEPT;
    future->times[at].stored = stored;
    return future->times[at].first_seen = now;
}

static void correct(FutureTimes *future, Usec *time, Usec now)
{
    Usec seen = first_seen(future, *time, now, now);
    *time = seen ? seen : *time;
}

void future_times_correct_node(FutureTimes *future, const Settings *settings, Node *node, Usec now)
{
    CycleRecord *record = &node->record;
    History *history = &node->history;
    correct(future, &record->since, now);
    correct(future, &record->installed, now);
    correct(future, &record->cordoned_at, now);
    correct(future, &record->spared_until, now);
    correct(future, &history->restored, now);
    correct(future, &history->last_reboot, now);
    correct(future, &history->health.since, now);
    correct(future, &history->health.last_crash, now);
    correct(future, &history->health.doubted, now);
    correct(future, &node->ticket.since, now);

    /* These two are meant to lie ahead, but only so far. */
    Usec began = first_seen(future, record->cycle, now, now);
    if (began && settings->lock_ttl > 0)
        record->expires = usec_min(record->expires, began + settings->lock_ttl);
    Usec back_off = history->next_try ? back_off_longest(settings, history) : 0;
    Usec failed = first_seen(future, history->next_try, now + back_off, now);
    if (failed)
        history->next_try = failed + back_off;
    Usec *const within_probation[] = {&history->health.probation_ends, &history->health.recovers_at};
    FOR_EACH (end, within_probation, ARRAY_SIZE(within_probation)) {
        Usec seen = first_seen(future, **end, now + PROBATION, now);
        **end = seen ? seen + PROBATION : **end;
    }
}

void future_times_correct_lock(FutureTimes *future, Lock *lock, Usec now)
{
    correct(future, &lock->coordinator.renewed, now);
    FOR_EACH (slot, lock->slots, lock->count) {
        slot->first_seen = first_seen(future, slot->created, now, now);
        correct(future, &slot->updated, now);
    }
}
