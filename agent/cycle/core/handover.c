#include "cycle/core/handover.h"

#include "base/text.h"
#include "cycle/core/standing.h"
#include "queue/order.h"

void coordinator_resign(Lock *lock)
{
    *lock_edit_coordinator(lock) = (Coordinator){.rollout = lock->coordinator.rollout, .label = {CALL_ALL}};
}

void coordinator_appoint(Lock *lock, const char *node, bool waits, Usec now)
{
    Coordinator *coordinator = lock_edit_coordinator(lock);
    TEXT_COPY(coordinator->node, node);
    coordinator->waits = waits;
    coordinator->renewed = now;
}

void coordinator_answer_call(Lock *lock, const Facts *facts)
{
    Coordinator *coordinator = lock_edit_coordinator(lock);
    coordinator->called[0] = '\0';
    coordinator->called_turn = 0;
    coordinator->label = (Id){0};
    if (!is_coordinator(facts))
        return;

    CLEAR(order_clear) Order order = order_of(&facts->queue, lock, facts->cluster_now);
    size_t count = order.count;
    while (count > 0 && order.places[count - 1].entry->misses > 0)
        count--;
    if (count == 0) {
        coordinator_resign(lock);
        return;
    }
    coordinator_appoint(lock, order.places[count - 1].entry->name, true, facts->cluster_now);
    coordinator->label = call_token(coordinator->node);
}

void coordinator_relieve(Lock *lock, const Facts *facts)
{
    const Coordinator *old = &lock->coordinator;
    /* The label shows that the queue is in use. */
    bool wanted = old->node[0] ? old->waits : old->label.text[0] && lock_has_holders(lock);
    if (wanted && facts->need != ANSWER_YES && !facts->mistake[0])
        coordinator_appoint(lock, facts->node.name, false, facts->cluster_now);
}
