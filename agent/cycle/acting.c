/* Beginning and ending actions, and backing off from those that fail. */
#include "cycle/state.h"

#define RETRY_FIRST (250 * MILLISECONDS)
#define RETRY_MOST (20 * SECONDS)
#define CONFLICTS_WITHOUT_DELAY 3
/* The API server gives up on a request after one minute. */
#define LATE_WRITE_LIMIT (2 * MINUTES)

bool can_begin(Cycle *c, ActionKind kind)
{
    return c->action.kind == ACTION_NONE && local_time_reached(c, c->retries[kind].not_before);
}

Action *begin(Cycle *c, ActionKind kind)
{
    if (!can_begin(c, kind))
        return NULL;
    c->action.kind = kind;
    c->step.action = &c->action;
    return &c->action;
}

NodePatch *begin_node_write(Cycle *c, ActionKind kind)
{
    if (!begin(c, kind))
        return NULL;
    c->action.patch = node_patch_for(&c->node);
    return &c->action.patch;
}

Lock *begin_lock_write(Cycle *c)
{
    if (!begin(c, ACTION_WRITE_LOCK))
        return NULL;
    c->action.lock = lock_copy(&c->lock);
    return &c->action.lock;
}

const char *refusal(const Cycle *c, ActionKind kind)
{
    const Retry *retry = &c->retries[kind];
    return retry->outcome == OUTCOME_REFUSED || retry->outcome == OUTCOME_MISSING ? retry->detail : NULL;
}

void forget_action(Cycle *c)
{
    free(TAKE(c->action.holder));
    lock_clear(&c->action.lock);
    node_patch_clear(&c->action.patch);
    c->action.kind = ACTION_NONE;
    c->action_ended = false;
    c->on_success = NULL;
    c->news_on_success_count = 0;
}

void conclude_action(Cycle *c)
{
    ActionKind kind = c->action.kind;
    Retry *retry = &c->retries[kind];
    /* That a holder's Node is gone is an answer, and a reboot request is never simply repeated. */
    bool answered = retry->outcome == OUTCOME_DONE || kind == ACTION_REBOOT ||
                    (kind == ACTION_READ_HOLDER && retry->outcome == OUTCOME_MISSING);

    if (answered) {
        retry->failures = 0;
        retry->not_before = 0;
        if (c->on_success)
            *c->on_success = true;
        for (size_t i = 0; i < c->news_on_success_count && c->news_count < NEWS_QUEUE_SIZE; i++)
            c->news[c->news_count++] = c->news_on_success[i];
    } else {
        Usec delay = usec_doubled(RETRY_FIRST, retry->failures, RETRY_MOST);
        if (retry->outcome == OUTCOME_CONFLICT)
            delay = usec_doubled(retry->failures < CONFLICTS_WITHOUT_DELAY ? 0 : RETRY_FIRST / 4,
                                 retry->failures - CONFLICTS_WITHOUT_DELAY, 1 * SECONDS);
        retry->failures += retry->failures < 64;
        retry->not_before = c->now.local + delay - random_below(c, delay / 2);

        /* Even a conflict may hide our own write, which libcurl sends again if a connection drops. */
        bool may_be_stale = retry->outcome != OUTCOME_REFUSED;
        if ((kind == ACTION_WRITE_NODE || kind == ACTION_WRITE_NOTICE) && may_be_stale)
            c->node_known = false;
        if (kind == ACTION_WRITE_LOCK && may_be_stale)
            c->lock_known = false;
        if (kind == ACTION_WRITE_LOCK && retry->outcome == OUTCOME_UNKNOWN)
            c->lock_recheck_at = c->now.local + LATE_WRITE_LIMIT;
    }
    forget_action(c);
}
