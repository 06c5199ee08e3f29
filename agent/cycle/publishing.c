/* Keeping the Node's condition equal to the status, with a write only when they differ. */
#include "cycle/phases.h"

static Verdict required(const Cycle *c)
{
    Phase phase = reason_phase(c->status.reason);
    return phase == PHASE_DRAINING || phase == PHASE_REBOOTING ? VERDICT_YES : cycle_need(c);
}

void publish_status(Cycle *c)
{
    const Condition *old = &c->node.condition;
    const char *reason = reason_name(c->status.reason);
    bool same_reason = streq(old->reason, reason);
    if (c->status.reason == REASON_NONE || required(c) == VERDICT_NONE)
        return;
    /* The status keeps its last value while the next is being found out, and that one is not news. */
    if (c->status.reason == REASON_NOT_REQUIRED && required(c) != VERDICT_NO)
        return;
    if (old->required == required(c) && same_reason && streq(old->message, c->status.message))
        return;
    if (!begin(c, ACTION_PUBLISH))
        return;

    Condition *condition = &c->action.condition;
    condition->required = required(c);
    TEXT_COPY(condition->reason, reason);
    memcpy(condition->message, c->status.message, sizeof(condition->message));
    condition->required_since = old->required == condition->required ? old->required_since : c->now.cluster;
    condition->reason_since = same_reason ? old->reason_since : c->now.cluster;

    /* The condition is what remembers, across restarts, that this has been said. */
    if (c->status.reason == REASON_REBOOT_LOOP && !same_reason)
        announce_on_success(c, EVENT_REBOOT_LOOP, NULL, "%s", c->status.message);
}
