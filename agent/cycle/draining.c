/* Draining: the Node is marked, and no reboot has been asked for. Anything may still call it off. */
#include "cycle/phases.h"

#define CORDONS_MAX 4
/* Without --drain-timeout. */
#define REFUSED_FOR_AT_MOST (30 * MINUTES)
#define GATES_FRESH_FOR (2 * SECONDS)

static bool called_off(Cycle *c)
{
    const CycleRecord *record = &c->node.record;

    /* An expiry backs off, or a TTL shorter than the drain would evict pods for ever. */
    if (record->expires && cluster_time_reached(c, record->expires))
        roll_back(c, ROLLBACK_FAILED, "--lock-ttl passed before the node was drained");
    else if (cycle_need(c) == VERDICT_NO)
        roll_back(c, ROLLBACK_CANCELLED, "the reboot is no longer needed");
    else if (c->settings->dry_run)
        roll_back(c, ROLLBACK_CANCELLED, "the agent now runs with --dry-run");
    else if (!follow_lock(c) && refusal(c, ACTION_READ_LOCK))
        roll_back(c, ROLLBACK_CANCELLED, "the slot is lost: %s", refusal(c, ACTION_READ_LOCK));
    else if (!c->lock_known || cycle_need(c) == VERDICT_NONE)
        return true;
    else if (gate_is_closed(c))
        roll_back(c, ROLLBACK_CANCELLED, "%s", c->status.message);
    else if (!lock_find(&c->lock, c->settings->node_id, record->cycle))
        roll_back(c, ROLLBACK_CANCELLED, "the slot is lost: this node's entry is no longer in the lock");
    else
        return false;
    return true;
}

/* Asks a gate once more, unless it has only just answered. */
static bool gate_still_open(Cycle *c, Check check, Usec since)
{
    Verdict verdict = ask(c, check, since);
    if (verdict == VERDICT_NONE && check_is_slow(c, check))
        say(c, REASON_DRAINING, "checking once more that the reboot is needed and allowed");
    if (verdict != VERDICT_YES && verdict != VERDICT_NONE)
        roll_back(c, ROLLBACK_CANCELLED, "%s", answer_detail(c, check));
    return verdict == VERDICT_YES;
}

static bool ready_to_cordon(Cycle *c)
{
    if (!cluster_time_reached(c, c->node.record.since + c->settings->drain_delay)) {
        say(c, REASON_DRAINING, "waiting %s before the cordon, for --drain-delay",
            duration_text(c->settings->drain_delay).text);
        return false;
    }
    /* The last poll may be a whole period old, and a drain for nothing is what hurts. */
    Usec since = stage_reached(c, &c->turn.before_cordon) - GATES_FRESH_FOR;
    return (node_has(&c->node, KEY_REQUESTED) || gate_still_open(c, CHECK_SENTINEL, since)) &&
           gate_still_open(c, CHECK_REBOOT_METHOD, since) && gate_still_open(c, CHECK_INHIBITORS, since) &&
           gate_still_open(c, CHECK_BLOCKING_PODS, since);
}

static bool node_is_cordoned(Cycle *c)
{
    const Node *node = &c->node;
    if (node->record.cordon != CORDON_NONE && node->unschedulable)
        return true;

    c->step.evict = false;
    c->turn.round = (Round){0};
    if (node->record.cordons >= CORDONS_MAX) {
        roll_back(c, ROLLBACK_FAILED, "something uncordoned the node %d times during the drain", CORDONS_MAX);
        return false;
    }
    if (refusal(c, ACTION_WRITE_NODE) && c->turn.cordon_tried) {
        roll_back(c, ROLLBACK_FAILED, "%s", refusal(c, ACTION_WRITE_NODE));
        return false;
    }

    NodePatch *patch = begin_node_write(c, ACTION_WRITE_NODE);
    if (!patch)
        return false;
    /* Decided in the very patch, so that a cordon that came first is never taken for ours. */
    CycleRecord record = cycle_record_copy(&node->record);
    record.cordon = node->unschedulable ? CORDON_THEIRS : CORDON_OURS;
    record.cordoned_at = record.cordoned_at ? record.cordoned_at : c->now.cluster;
    record.cordons++;
    node_patch_set_record(patch, record);
    patch->cordon_edit = EDIT_SET;
    c->turn.cordon_tried = true;
    return false;
}

/* Returns whether the reboot goes ahead without the drain. */
static bool wait_for_pods(Cycle *c)
{
    const Settings *settings = c->settings;
    const DrainReport *drain = &c->drain;
    Turn *turn = &c->turn;
    if (!drain->refused || drain->progress != turn->progress)
        turn->refused_since = 0;
    turn->progress = drain->progress;

    /* A drain that has not reported yet, as after a restart, may turn out to be done. */
    bool timed_out = settings->drain_timeout > 0 &&
                     cluster_time_reached(c, c->node.record.cordoned_at + settings->drain_timeout) &&
                     drain->detail[0];
    if (timed_out && settings->force_reboot)
        return true;

    if (timed_out)
        roll_back(c, ROLLBACK_FAILED, "the drain timed out after %s: %s",
                  duration_text(settings->drain_timeout).text, drain->detail);
    else if (settings->drain_timeout == DRAIN_TIMEOUT_UNSET && drain->refused &&
             local_time_reached(c, stage_reached(c, &turn->refused_since) + REFUSED_FOR_AT_MOST))
        roll_back(c, ROLLBACK_FAILED, "the drain made no progress for %s: %s",
                  duration_text(REFUSED_FOR_AT_MOST).text, drain->detail);
    else if (!may_have_asked(c))
        say(c, REASON_DRAINING, "%s", drain->slow ? drain->detail : "evicting pods");
    return false;
}

bool node_is_drained(Cycle *c, bool *ret_forced)
{
    *ret_forced = false;
    if (!node_is_cordoned(c))
        return false;
    /* A pod that blocks may have landed just before the cordon. */
    if (!may_have_asked(c) &&
        !gate_still_open(c, CHECK_BLOCKING_PODS, stage_reached(c, &c->turn.after_cordon)))
        return false;
    if (c->settings->skip_drain)
        return true;

    c->step.evict = true;
    if (c->drain.empty) {
        c->turn.refused_since = 0;
        return true;
    }
    *ret_forced = wait_for_pods(c);
    if (!*ret_forced)
        c->turn.round = (Round){0};
    return *ret_forced;
}

static bool settled(Cycle *c)
{
    const Settings *settings = c->settings;
    Usec drained = stage_reached(c, &c->turn.drained);
    if (c->node.volumes_attached > 0 && !local_time_reached(c, drained + settings->volume_detach_timeout))
        say(c, REASON_DRAINING, "waiting up to %s for volumes to detach",
            duration_text(settings->volume_detach_timeout).text);
    else if (!local_time_reached(c, drained + settings->reboot_delay))
        say(c, REASON_DRAINING, "waiting %s before the reboot, for --reboot-delay",
            duration_text(settings->reboot_delay).text);
    else
        return true;
    return false;
}

bool drain_node(Cycle *c, bool *ret_forced)
{
    if (called_off(c) || (c->node.record.cordon == CORDON_NONE && !ready_to_cordon(c)))
        return false;
    return node_is_drained(c, ret_forced) && settled(c);
}
