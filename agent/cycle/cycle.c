/* The step: from where the node stands to the part of the cycle that acts there. */
#include "cycle/phases.h"

/* In the order of the cycle. Rolling back is what draining, committing and rebooting do when they fail. */
static void act(Cycle *c, Position position)
{
    bool forced;
    switch (position) {
    case AT_IDLE:
        stay_idle(c);
        break;
    case AT_WAITING:
        wait_for_turn(c);
        witness_holders(c);
        break;
    case AT_CLAIMING:
        claim_turn(c, own_slot(c));
        break;
    case AT_DRAINING:
        if (drain_node(c, &forced))
            commit_reboot(c, forced);
        break;
    case AT_REBOOTING:
        await_reboot(c);
        break;
    case AT_RESTORING:
        restore_node(c);
        break;
    case AT_RESTORING_FOR_KURED:
        finish_for_kured(c, own_slot(c));
        break;
    case AT_COOLING:
        cool_down(c, own_slot(c));
        break;
    case AT_STANDSTILL:
        break;
    }
}

static void run(Cycle *c)
{
    if (c->node.record.state != RECORD_OK)
        c->step.evict = false;
    if (c->node.record.state == RECORD_ABSENT) {
        if (cycle_need(c) == VERDICT_YES)
            follow_lock(c);
        else
            know_lock(c);
        tidy_records(c);
        update_notice(c);
    }

    Position position = find_position(c);
    if (position != AT_WAITING)
        c->wait = (Wait){0};
    act(c, position);
    report_own_stall(c);
    publish_status(c);
}

const Step *cycle_step(Cycle *c, Instant now)
{
    c->now = now;
    c->step.action = NULL;
    c->step.wake_at = NEVER;
    FOR_EACH (answer, c->answers, CHECK_COUNT)
        if (answer->verdict != VERDICT_NONE)
            stage_reached(c, &answer->answered_at);
    if (c->action_ended)
        conclude_action(c);

    ask_every(c, CHECK_SENTINEL, 0, c->settings->period);
    if (c->action.kind == ACTION_NONE && know_node(c))
        run(c);
    if (!c->step.evict)
        c->drain = (DrainReport){0};
    return &c->step;
}

Cycle *cycle_new(const Settings *settings, const char *boot_id, uint64_t seed)
{
    Cycle *c = xcalloc(1, sizeof(*c));
    c->settings = settings;
    c->boot_id = id_from(boot_id);
    c->random = seed;
    ASSERT(c->boot_id.text[0]);
    return c;
}

void cycle_free(Cycle *c)
{
    if (!c)
        return;
    forget_action(c);
    node_clear(&c->node);
    lock_clear(&c->lock);
    strmap_clear(&c->daemons);
    census_clear(&c->census);
    slot_clear(&c->coordinator.slot);
    node_clear(&c->coordinator.node);
    free(c);
}

const Status *cycle_status(const Cycle *c)
{
    return &c->status;
}

Verdict cycle_need(const Cycle *c)
{
    return node_has(&c->node, KEY_REQUESTED) ? VERDICT_YES : c->answers[CHECK_SENTINEL].verdict;
}

const Node *cycle_node(const Cycle *c)
{
    return &c->node;
}
