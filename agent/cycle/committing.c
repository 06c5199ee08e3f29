/* The start of rebooting: the last checks, the commit and the request. */
#include "cycle/phases.h"

/* How long a drained node waits for an inhibitor, or for an answer that it cannot get. */
#define HELD_FOR_AT_MOST (30 * MINUTES)
#define NEXT_ROUND_AFTER (2 * SECONDS)
#define ROUND_GOOD_FOR (15 * SECONDS)
/* If checks and writes take longer than this, the checks are made once more. */
#define ROUND_QUICK_WITHIN (300 * MILLISECONDS)

static void hold_back(Cycle *c, const char *cause)
{
    Turn *turn = &c->turn;
    turn->round = (Round){.started = c->now.local + NEXT_ROUND_AFTER};
    local_time_reached(c, turn->round.started);
    if (may_have_asked(c))
        return;
    say(c, REASON_DRAINING, "the node is drained, but the reboot waits: %s", cause);
    if (local_time_reached(c, stage_reached(c, &turn->held_since) + HELD_FOR_AT_MOST))
        turn->given_up = true;
    TEXT_COPY(turn->held_by, cause);
}

static bool passes(Cycle *c, Check check)
{
    Verdict verdict = ask(c, check, c->turn.round.started);
    if (verdict != VERDICT_YES && verdict != VERDICT_NONE)
        hold_back(c, answer_detail(c, check));
    return verdict == VERDICT_YES;
}

static bool control_plane_can_spare_node(Cycle *c)
{
    if (!node_is_control_plane(&c->node))
        return true;
    if (!know_census(c, c->turn.round.started))
        return false;
    char cause[MESSAGE_SIZE];
    if (census_spares_control_plane(&c->census, cause))
        return true;
    hold_back(c, cause);
    return false;
}

/* What happens once a cycle, before the last checks. */
static bool prepared(Cycle *c, bool forced)
{
    Turn *turn = &c->turn;
    if (!turn->uninhibited && !passes(c, CHECK_INHIBITORS))
        return false;

    Verdict hook = ask(c, CHECK_PRE_REBOOT_HOOK, stage_reached(c, &turn->uninhibited));
    if (hook == VERDICT_NONE)
        say(c, REASON_DRAINING, "running the pre-reboot hook");
    else if (hook != VERDICT_YES)
        roll_back(c, ROLLBACK_FAILED, "%s", answer_detail(c, CHECK_PRE_REBOOT_HOOK));
    if (hook != VERDICT_YES)
        return false;

    if (!turn->announced) {
        say(c, REASON_REBOOTING, REBOOTING_MESSAGE);
        if (forced)
            announce(c, EVENT_REBOOTING, "rebooting by --force-reboot, although the drain timed out: %s",
                     c->drain.detail);
        else
            announce(c, EVENT_REBOOTING, "rebooting the node");
    }
    /* Neither has to succeed: without the list of DaemonSets, none is waited for after the boot. */
    Usec since = stage_reached(c, &turn->announced);
    bool listed = ask(c, CHECK_DAEMONS, since) != VERDICT_NONE;
    if (ask(c, CHECK_ANNOUNCED, since) == VERDICT_NONE || !listed)
        return false;

    if (!turn->prepared)
        turn->round = (Round){.started = c->now.local};
    turn->prepared = true;
    return true;
}

/* The part of P2 that takes asking. The caller has just seen the rest. */
static bool verified(Cycle *c, bool forced)
{
    Round *round = &c->turn.round;
    /* First, because a command may take long, and the answers after it would go stale. */
    if (!node_has(&c->node, KEY_REQUESTED) && !passes(c, CHECK_SENTINEL))
        return false;
    if (!round->sentinel_answered)
        round->sentinel_answered = usec_max(c->answers[CHECK_SENTINEL].answered_at, round->started);
    if (c->now.local > round->sentinel_answered + ROUND_GOOD_FOR) {
        hold_back(c, "the API server is too slow for the last checks to be trusted");
        return false;
    }
    return control_plane_can_spare_node(c) && (forced || passes(c, CHECK_DRAINED)) &&
           passes(c, CHECK_INHIBITORS);
}

/* The compare-and-swap proves that the slot was held all along, and so that everyone who takes one after a
 * wipe will find the mark. */
static bool lock_committed(Cycle *c)
{
    if (c->turn.round.lock_written)
        return true;
    Slot *slot = write_own_slot(c, PHASE_REBOOTING);
    if (slot) {
        strmap_clear(&slot->daemons);
        slot->daemons = strmap_copy(&c->daemons);
        c->on_success = &c->turn.round.lock_written;
    } else if (refusal(c, ACTION_WRITE_LOCK)) {
        hold_back(c, refusal(c, ACTION_WRITE_LOCK));
    }
    return false;
}

/* The compare-and-swap proves that the node is still cordoned, and not held. */
static bool mark_committed(Cycle *c)
{
    if (c->turn.round.mark_written)
        return true;
    NodePatch *patch = begin_node_write(c, ACTION_WRITE_NODE);
    if (patch) {
        CycleRecord record = cycle_record_copy(&c->node.record);
        record.phase = PHASE_REBOOTING;
        record.since = c->now.cluster;
        record.requests = may_have_asked(c) ? c->request.earlier + 1 : 1;
        node_patch_set_record(patch, record);
        c->on_success = &c->turn.round.mark_written;
    } else if (refusal(c, ACTION_WRITE_NODE)) {
        hold_back(c, refusal(c, ACTION_WRITE_NODE));
    }
    return false;
}

void commit_reboot(Cycle *c, bool forced)
{
    Turn *turn = &c->turn;
    Round *round = &turn->round;
    bool first = !may_have_asked(c);
    if (turn->given_up) {
        roll_back(c, ROLLBACK_FAILED, "the drained node was held back for %s: %s",
                  duration_text(HELD_FOR_AT_MOST).text, turn->held_by);
        return;
    }
    if (!local_time_reached(c, stage_reached(c, &round->started)))
        return;
    if ((first && !prepared(c, forced)) || !verified(c, forced))
        return;

    /* The agent may not live to publish this afterwards. */
    if (first && !round->lock_written) {
        say(c, REASON_REBOOTING, REBOOTING_MESSAGE);
        publish_status(c);
    }
    if ((first && !lock_committed(c)) || !mark_committed(c))
        return;

    if (!round->rechecked && c->now.local > round->sentinel_answered + ROUND_QUICK_WITHIN) {
        *round =
            (Round){.started = c->now.local, .lock_written = true, .mark_written = true, .rechecked = true};
        c->lock_known = c->node_known = false;
        know_node(c);
        return;
    }
    if (!begin(c, ACTION_REBOOT))
        return;
    c->request =
        (Request){.cycle = turn->cycle, .earlier = first ? 0 : c->request.earlier, .asked = c->now.local};
    c->step.evict = false;
}
