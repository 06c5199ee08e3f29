/* The step: which phase the records put this node in. */
#include "cycle/phases.h"

/* A DaemonSet reports no size only while it is new, and then few agents have started. */
#define FLEET_SIZE_UNTIL_KNOWN 50

static void run_marked(Cycle *c)
{
    const Mark *mark = &c->node.mark;
    enter_turn(c, mark->cycle);
    c->turn.marked = true;

    if (!id_equal(&mark->boot_id, &c->boot_id))
        restore_node(c);
    else if (may_have_asked(c))
        await_reboot(c);
    else
        drain_node(c);
}

/* Returns whether the slot still occupies the agent. */
static bool run_holding(Cycle *c, const Slot *slot)
{
    bool this_turn = slot->created && slot->created == c->turn.cycle;
    bool ended = (slot->created && slot->created == c->node.history.cycle) || (this_turn && c->turn.finished);

    if (slot->rota == RECORD_NEWER) {
        follow_lock(c);
        say(c, REASON_BLOCKED, "this node's entry in the lock %s; upgrade rota again, or remove the entry",
            record_problem(slot->rota));
    } else if (this_turn && c->turn.claiming && !c->turn.marked) {
        claim_turn(c, slot);
    } else if (slot->rota == RECORD_ABSENT && !ended &&
               !(this_turn && (c->turn.claiming || c->turn.marked))) {
        finish_for_kured(c, slot);
    } else if (c->request.asked && slot->created == c->request.cycle && !ended &&
               !local_time_reached(c, c->request.asked + c->settings->reboot_timeout)) {
        say(c, REASON_REBOOTING, "the mark was removed, but the reboot has been asked for");
    } else {
        return !cool_down(c, slot);
    }
    return true;
}

static void run_idle(Cycle *c)
{
    if (cycle_need(c) == VERDICT_ERROR)
        say(c, REASON_CHECK_FAILED, "cannot tell whether a reboot is needed: %s",
            answer_detail(c, CHECK_SENTINEL));
    else if (cycle_need(c) == VERDICT_NO)
        say(c, REASON_NOT_REQUIRED, "no reboot is needed");

    if (cycle_need(c) != VERDICT_NONE && c->lock_known && streq(c->lock.witness, c->settings->node_id)) {
        Lock *lock = begin_lock_write(c);
        if (lock)
            lock_resign_witness(lock);
    }
    /* A last read, since nothing will correct what the watch has left us with. */
    if (c->step.follow_lock) {
        c->step.follow_lock = c->lock_known = false;
        know_lock(c);
    }
}

/* Corrects records that time has overtaken. */
static void tidy_up(Cycle *c)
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

static void run_unmarked(Cycle *c)
{
    bool wants_reboot = cycle_need(c) == VERDICT_YES;
    bool lock_known = wants_reboot ? follow_lock(c) : know_lock(c);
    tidy_up(c);
    update_notice(c);

    const Slot *slot = lock_known ? own_slot(c) : NULL;
    if (slot ? run_holding(c, slot) : !cool_down(c, NULL)) {
        c->wait = (Wait){0};
    } else if (!wants_reboot) {
        c->wait = (Wait){0};
        /* With the lock unread this node may hold a slot, so "not required" could be too early. */
        if (lock_known || c->retries[ACTION_READ_LOCK].failures > 0)
            run_idle(c);
    } else if (lock_known) {
        wait_for_turn(c);
        witness_holders(c);
    } else if (refusal(c, ACTION_READ_LOCK)) {
        say(c, REASON_BLOCKED, "%s", refusal(c, ACTION_READ_LOCK));
    }
}

static void run(Cycle *c)
{
    RecordState mark = c->node.mark.state;
    if (mark != RECORD_OK)
        c->step.evict = false;

    if (mark == RECORD_OK)
        run_marked(c);
    else if (mark == RECORD_ABSENT)
        run_unmarked(c);
    else
        say(c, REASON_BLOCKED, "the annotation %s %s; put the node right by hand and remove it", KEY_UNDO,
            record_problem(mark));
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
    c->fleet_size = FLEET_SIZE_UNTIL_KNOWN;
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
    slot_clear(&c->witness.slot);
    node_clear(&c->witness.node);
    free(c);
}

bool cycle_take_news(Cycle *c, News *ret)
{
    if (c->news_count == 0)
        return false;
    *ret = c->news[0];
    memmove(c->news, c->news + 1, --c->news_count * sizeof(*c->news));
    return true;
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
