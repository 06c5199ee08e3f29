/* What the cycle is told. Nothing here decides: that waits for the next step, which brings the time. */
#include "cycle/phases.h"

/* apt drops its inhibitor between one package and the next. */
#define INHIBITOR_QUIET_TIME (30 * SECONDS)

void cycle_saw_node(Cycle *c, Node *node)
{
    c->node_known = node;
    if (!node)
        return;

    CLEAR(node_clear) Node old = c->node;
    c->node = *node;
    *node = (Node){0};
    if (id_equal(&old.uid, &c->node.uid)) {
        announce_changes(c, &old);
    } else if (c->node.record.phase == PHASE_REBOOTING) {
        c->request =
            (Request){.cycle = c->node.record.cycle, .earlier = (int)usec_max(c->node.record.requests, 1)};
    }
}

void cycle_saw_fleet_size(Cycle *c, int size)
{
    if (size)
        c->fleet_size = size;
}

/* A watch of metadata shows no size, and a waiter may wait for days, so holders pass it on in their slots. */
static void learn_fleet_size(Cycle *c, const Lock *lock)
{
    int size = 0;
    FOR_EACH (slot, lock->slots, lock->count)
        size = slot->fleet_size > size ? slot->fleet_size : size;
    cycle_saw_fleet_size(c, size);
}

void cycle_saw_lock(Cycle *c, Lock *lock)
{
    c->lock_known = lock;
    if (!lock)
        return;
    learn_fleet_size(c, lock);
    lock_clear(&c->lock);
    c->lock = *lock;
    *lock = (Lock){0};
    /* Seeing the slot taken stands this waiter down, even if it is free again by the next step. */
    if (!slot_is_free(c))
        c->wait.go_at = 0;
}

void cycle_doubt_node(Cycle *c)
{
    c->node_known = false;
}

void cycle_doubt_lock(Cycle *c)
{
    c->lock_known = false;
}

void cycle_saw_peer(Cycle *c, const Node *peer)
{
    if (c->action.kind == ACTION_LIST_NODES) {
        census_add(&c->census, peer);
    } else {
        node_clear(&c->coordinator.node);
        c->coordinator.node = node_copy(peer);
    }
}

void cycle_saw_drain(Cycle *c, const DrainReport *report)
{
    c->drain = *report;
}

void cycle_saw_daemons(Cycle *c, StrMap *ready)
{
    strmap_clear(&c->daemons);
    c->daemons = *ready;
    *ready = (StrMap){0};
}

void cycle_answer(Cycle *c, Check check, Verdict verdict, const char *detail)
{
    Answer *answer = &c->answers[check];
    ASSERT(c->step.tickets[check] && verdict != VERDICT_NONE);
    c->step.tickets[check] = 0;
    if (check == CHECK_INHIBITORS && verdict == VERDICT_YES && answer->pending_since < c->inhibited_until) {
        answer->verdict = VERDICT_NO;
        answer->asked_at = answer->pending_since;
        answer->answered_at = 0;
        return;
    }
    answer->verdict = verdict;
    answer->asked_at = answer->pending_since;
    answer->answered_at = 0;
    if (!streq(answer->detail, detail))
        TEXT_COPY(answer->detail, detail);
    if (check == CHECK_INHIBITORS && verdict == VERDICT_NO) {
        c->inhibited_until = c->now.local + INHIBITOR_QUIET_TIME;
        TEXT_FORMAT(answer->detail, "%s; waiting until no inhibitor has been seen for %s", detail,
                    duration_text(INHIBITOR_QUIET_TIME).text);
    }
}

void cycle_action_done(Cycle *c, Outcome outcome, const char *detail)
{
    ASSERT(c->action.kind != ACTION_NONE && !c->action_ended);
    Retry *retry = &c->retries[c->action.kind];
    retry->outcome = outcome;
    if (outcome != OUTCOME_DONE)
        TEXT_COPY(retry->detail, detail);
    c->action_ended = true;
}
