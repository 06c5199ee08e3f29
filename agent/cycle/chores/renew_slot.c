#include "cycle/chores/renew_slot.h"

#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/stages/cooling.h"

STAGE(renew_slot)
{
    const Slot *slot = own_slot(facts);
    bool cooling = is_cooling(facts) && slot->rota == RECORD_OK;
    if (!cooling && !is_now(facts, PREPARING))
        return done();

    /* The coordinator allows for the release delay. */
    Usec left = time_until(facts, slot_last_change(slot) + RENEW_SLOT_EVERY +
                                      (cooling ? settings->lock_release_delay : 0));
    if (cooling && slot->phase != PHASE_COOLING)
        left = WORTH_TELLING_AFTER - time_since_restoration(facts);
    bool moved = slot->pool.text[0] && !streq(slot->pool.text, settings->pool);
    if (cooling && (moved || slot->canary != node_is_canary(&facts->node, slot->created)))
        left = 0;
    return left > 0
               ? wait_for(left)
               : write_own_slot(facts, settings, slot->created, cooling ? PHASE_COOLING : PHASE_DRAINING);
}
