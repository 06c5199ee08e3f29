#include "cycle/core/gates.h"

#include "calendar/calendar.h"
#include "cycle/core/expected_kernel.h"
#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/core/trial.h"
#include "cycle/core/version_gates.h"
#include "records/tools.h"

#define GATE(name) static Result name(const Facts *facts, [[maybe_unused]] const Settings *settings)

static Result closed(Reason reason, Result cause)
{
    return with_reason(cause, reason);
}

static Result until(const Facts *facts, Usec time, Result result)
{
    return with_wake(result, time_until(facts, time));
}

/* Open for `left` more, and then closed for `cause`. */
static Result open_for(Usec left, Result (*end)(const char *, ...), const char *cause)
{
    return left > 0 ? with_wake(done(), left) : end("%s", cause);
}

GATE(settings_are_good)
{
    return facts->mistake[0] ? closed(REASON_BLOCKED, cancel_because("the agent's settings have a mistake"))
                             : done();
}

/* An expiry is a failure and backs off. Otherwise a TTL shorter than the drain would evict pods for ever. */
GATE(within_ttl)
{
    const CycleRecord *record = &facts->node.record;
    const Slot *slot = own_slot(facts);
    Usec expiry = record->expires                          ? record->expires
                  : record->state == RECORD_ABSENT && slot ? slot_expiry(slot)
                                                           : NEVER;
    /* kured, and agents that have seen no outage, go by the TTL as it is stored. So the cycle ends all the
     * same. */
    if (timeout_left(facts, facts->progress.cycle, expiry) > usec_max(time_until(facts, expiry), 0))
        return open_for(time_until(facts, expiry), cancel_because,
                        "--lock-ttl passed, some of it while the API server could not be reached");
    return open_for(time_until(facts, expiry), fail_because, "--lock-ttl passed before the node was drained");
}

GATE(still_needed)
{
    Answer need = facts->need;
    /* Once the Node has been changed, the commit waits for a sentinel that cannot be read. */
    if (need == ANSWER_NO || (need == ANSWER_ERROR && facts->node.record.state == RECORD_ABSENT))
        return cancel_because("the %s is no longer needed", STORED_PURPOSES[facts->purpose].name);
    return need == ANSWER_NONE ? wait_for_change() : done();
}

/* The gates and checks that the slot was taken by were those of its purpose. */
GATE(purpose_is_unchanged)
{
    const Progress *progress = &facts->progress;
    Id update = expected_update(facts);
    if (!is_now(facts, PREPARING))
        return done();
    if (progress->purpose != facts->purpose)
        return cancel_because("the slot was taken for the %s", STORED_PURPOSES[progress->purpose].name);
    return id_equal(&progress->update, &update) ? done()
                                                : cancel_because("the slot was taken for another update");
}

GATE(no_maintenance_due)
{
    return maintenance_need(facts) == ANSWER_YES ? cancel_because("an operator has asked for maintenance")
                                                 : done();
}

static Result unless_failing(const Facts *facts, Check check)
{
    return check_fails(facts, check)
               ? closed(REASON_BLOCKED, cancel_because("%s", facts->answers[check].detail))
               : done();
}

GATE(has_permissions)
{
    return first_answer_is_pending(facts, CHECK_ROLES) ? wait_for_change()
                                                       : unless_failing(facts, CHECK_ROLES);
}

GATE(reboots_can_work)
{
    return unless_failing(facts, CHECK_REBOOT_METHOD);
}

GATE(sentinel_works)
{
    return unless_failing(facts, CHECK_SENTINEL);
}

GATE(trials_can_work)
{
    return unless_failing(facts, CHECK_BOOT_LOADER);
}

GATE(last_trial_has_ended)
{
    const Trial *trial = &facts->node.history.trial;
    bool open = trial->state == TRIAL_OPEN && !node_has_trial_in_cycle(&facts->node);
    if (!open && !trial_is_failing(facts) && trial->state != TRIAL_FAILED &&
        (trial->state != TRIAL_POSTPONED || settings->trial_boot))
        return done();
    return closed(REASON_BLOCKED,
                  cancel_because("the trial of kernel %s has yet to end", trial->kernel.text));
}

GATE(not_being_removed)
{
    ToolText tool = tool_removing(&facts->node);
    return tool.text[0] ? closed(REASON_BLOCKED, cancel_because("the node is being removed by %s", tool.text))
                        : done();
}

/* After the cordon the drain yields instead, since a rollback would uncordon the node under the tool. */
GATE(no_tool_at_work)
{
    ToolText tool = tool_working_on(&facts->node);
    if (!tool.text[0] || facts->node.record.cordon != CORDON_NONE)
        return done();
    return closed(REASON_BLOCKED, cancel_because(TOOL_AT_WORK, tool.text));
}

/* An outdated lock may still close the later gates, but the cycle goes on only with a current one. */
GATE(lock_is_known)
{
    const Attempt *read = facts->lock_read;
    if (facts->lock_known)
        return done();
    if (!read->refused.running)
        return wait_for_change();
    if (!is_now(facts, DRAINING))
        return closed(REASON_BLOCKED, cancel_because("%s", read->detail));
    Usec left = read->outcome == OUTCOME_MISSING
                    ? 0
                    : REFUSAL_PASSES_WITHIN - time_watched_since(facts, read->refused.started);
    return left > 0 ? with_status(wait_for(left), REASON_DRAINING, "the drain waits: %s", read->detail)
                    : cancel_because("the slot is lost: %s", read->detail);
}

GATE(not_paused)
{
    Steering pause = lock_pause(&facts->lock, facts->cluster_now);
    if (!pause.set)
        return done();
    return until(
        facts, pause.until,
        closed(REASON_PAUSED, cancel_because("%s", steering_text("the fleet is paused", pause).text)));
}

GATE(no_manual_lock)
{
    FOR_EACH (slot, facts->lock.slots, facts->lock.count)
        if (slot_is_manual(slot))
            return closed(REASON_PAUSED,
                          cancel_because("an operator holds the lock as \"%s\"; remove the annotation %s "
                                         "from the DaemonSet to go on",
                                         slot->node, settings->lock_annotation));
    return done();
}

GATE(lock_is_readable)
{
    if (!facts->lock.unreadable)
        return done();
    return closed(
        REASON_BLOCKED,
        cancel_because("the lock cannot be read; correct or remove the annotation %s on the DaemonSet",
                       settings->lock_annotation));
}

GATE(not_held)
{
    Steering hold = own_steering(facts, KEY_HOLD);
    if (!hold.set)
        return done();
    return until(
        facts, hold.until,
        closed(REASON_HELD, cancel_because("%s", steering_text("the node is held by " KEY_HOLD, hold).text)));
}

GATE(kernel_is_not_held)
{
    return check_kernel_holds(facts);
}

GATE(update_is_not_held)
{
    return check_update_holds(facts);
}

GATE(not_halted)
{
    if (!lock_halts(&facts->lock, settings->max_failed_nodes))
        return done();
    char message[MESSAGE_SIZE];
    describe_halt(settings, &facts->lock, message);
    return closed(REASON_HALTED, cancel_because("%s", message));
}

GATE(history_is_readable)
{
    RecordState state = facts->node.history.state;
    if (record_is_usable(state))
        return done();
    return closed(REASON_BLOCKED, cancel_because("the annotation %s %s; remove it from the Node to go on",
                                                 KEY_HISTORY, record_problem(state)));
}

GATE(no_reboot_loop)
{
    if (!in_reboot_loop(facts, settings))
        return done();
    return closed(
        REASON_REBOOT_LOOP,
        cancel_because(
            "the host still asks for a reboot after %d in a row; clear the sentinel, or run \"kubectl "
            "rota resume %s\"",
            facts->node.history.consecutive_reboots, facts->node.name));
}

/* Also with a slot in hand, since another release's cycle may have failed on this node meanwhile. */
GATE(not_backing_off)
{
    const History *history = &facts->node.history;
    Usec left = time_until(facts, history->next_try);
    if (left <= 0 || facts->node.record.state != RECORD_ABSENT)
        return done();
    return closed(
        REASON_BACKING_OFF,
        with_wake(cancel_because("the next try is at %s, after %d failed and %d cancelled cycles: %s",
                                 time_text_seconds(history->next_try).text, history->failed_cycles,
                                 history->cancelled_cycles, history->last_rollback),
                  left));
}

GATE(inside_window)
{
    const Calendar *calendar = settings->calendar;
    Usec change = facts->window_changes_at;
    if (window_allows(facts))
        return until(facts, facts->window_open ? change : own_steering(facts, KEY_REQUESTED).until, done());
    const char *state = calendar_is_frozen(calendar, facts->cluster_now) ? "reboots are frozen"
                                                                         : "the reboot window is closed";
    if (change == NEVER)
        return closed(REASON_OUTSIDE_WINDOW, cancel_because("%s, and no window lies ahead", state));
    Result cause =
        cancel_because("%s; the next window opens at %s", state, calendar_time_text(calendar, change).text);
    return until(facts, change, closed(REASON_OUTSIDE_WINDOW, cause));
}

GATE(approved)
{
    if (!settings->require_approval)
        return done();
    Steering approval = own_steering(facts, KEY_APPROVED);
    Id kernel = expected_kernel(facts);
    if (!approval.set && facts->purpose == PURPOSE_REBOOT)
        approval = version_approval(facts, KERNELS, &kernel);
    if (!approval.set && facts->purpose == PURPOSE_UPDATE)
        approval = version_approval(facts, UPDATES, &facts->update.digest);
    if (approval.set)
        return until(facts, approval.until, done());
    return closed(
        REASON_AWAITING_APPROVAL,
        cancel_because("the %s needs approval: run \"kubectl rota approve %s\", or set %s=true on the Node",
                       STORED_PURPOSES[facts->purpose].name, facts->node.name, KEY_APPROVED));
}

/* With a wrong --node-id this would drain one machine and reboot another, and never restore either. */
GATE(node_is_this_machine)
{
    if (id_equal(&facts->node.boot_id, &facts->boot_id))
        return done();
    return closed(
        REASON_BLOCKED,
        cancel_because("the Node reports the boot ID \"%s\" and this machine has \"%s\"; its kubelet "
                       "is not up, or --node-id is wrong",
                       facts->node.boot_id.text, facts->boot_id.text));
}

GATE(rested)
{
    const Rest *rest = &facts->rest;
    Usec left = rest->length - time_since(facts, rest->began);
    if (left <= 0)
        return done();
    return with_wake(rest->cause[0] ? closed(REASON_BLOCKED, cancel_because("%s", rest->cause))
                                    : closed(REASON_WAITING_FOR_LOCK, cancel_because(WAITING_MESSAGE)),
                     left);
}

GATE(slot_is_held)
{
    if (!facts->lock_known || lock_find(&facts->lock, settings->node_id, facts->progress.cycle))
        return done();
    return cancel_because("the slot is lost: this node's entry is no longer in the lock");
}

/* A node that has moved was counted against the concurrency of the wrong pool. */
GATE(pool_is_unchanged)
{
    const Id *pool = &facts->node.record.pool;
    if (!pool->text[0] || streq(pool->text, settings->pool))
        return done();
    return cancel_because("the node has left the pool %s, in which it took its turn", pool->text);
}

GATE(may_ask_again)
{
    if (facts->requests.inherited_count >= REQUESTS_MAX)
        return cancel_because("the reboot has been asked for often enough");
    return open_for(time_until(facts, facts->node.record.since + settings->reboot_timeout), cancel_because,
                    "--reboot-timeout has passed");
}

#define ANY_REBOOT (GATES_OF_OPERATOR | GATES_TO_GO_BACK)

/* The first that is closed gives the status, so those that need an operator come before those that pass. */
/* clang-format off */
const Gate GATES[] = {
    {settings_are_good,    GATES_OF_SETTINGS | GATES_TO_GO_BACK},
    {within_ttl,           GATES_OF_CYCLE},
    {still_needed,         GATES_OF_CYCLE},
    {purpose_is_unchanged, GATES_OF_SLOT},
    {no_maintenance_due,   GATES_OF_SLOT,                      MAY_BOOT},
    {not_being_removed,    GATES_OF_OPERATOR | GATES_OF_NODE,  .obstacle = "tool"},
    {has_permissions,      GATES_TO_START | GATES_OF_NODE},
    {reboots_can_work,     GATES_TO_START | GATES_OF_NODE,     MAY_BOOT},
    {sentinel_works,       GATES_TO_START | GATES_OF_NODE,     FOR_UPDATE},
    {trials_can_work,      GATES_TO_START | GATES_OF_NODE,     MAY_BRING_KERNEL},
    {lock_is_known,        ANY_REBOOT},
    {not_paused,           ANY_REBOOT | GATES_OF_FLEET,        .obstacle = "pause"},
    {no_manual_lock,       ANY_REBOOT | GATES_OF_FLEET,        .obstacle = "lock"},
    {lock_is_readable,     ANY_REBOOT | GATES_OF_FLEET,        .obstacle = "lock"},
    {not_held,             ANY_REBOOT | GATES_OF_NODE,         .obstacle = "hold"},
    {not_halted,           GATES_OF_OPERATOR | GATES_OF_FLEET, NEEDS_A_HEALTHY_FLEET, .obstacle = "halt"},
    {history_is_readable,  GATES_OF_OPERATOR | GATES_OF_NODE,  .obstacle = "agent"},
    {kernel_is_not_held,   GATES_OF_OPERATOR | GATES_OF_NODE,  FOR_REBOOT, .obstacle = "hold"},
    {update_is_not_held,   GATES_OF_OPERATOR | GATES_OF_NODE,  FOR_UPDATE, .obstacle = "hold"},
    {no_reboot_loop,       GATES_OF_OPERATOR | GATES_OF_NODE,  FOR_REBOOT},
    {last_trial_has_ended, GATES_OF_OPERATOR | GATES_OF_NODE,  MAY_BRING_KERNEL},
    {not_backing_off,      GATES_OF_OPERATOR,                  .obstacle = "back-off"},
    {inside_window,        GATES_OF_SETTINGS,                  KEEPS_TO_WINDOWS, .obstacle = "window"},
    {approved,             GATES_OF_OPERATOR | GATES_OF_NODE,  ~FOR_REVERT, .obstacle = "approval"},
    {no_tool_at_work,      GATES_OF_OPERATOR | GATES_OF_NODE,  .obstacle = "tool"},
    {node_is_this_machine, GATES_OF_OPERATOR | GATES_OF_NODE},
    {rested,               GATES_TO_START},
    {slot_is_held,         GATES_OF_SLOT},
    {pool_is_unchanged,    GATES_OF_SLOT},
    {may_ask_again,        GATES_TO_REPEAT},
};
/* clang-format on */

const size_t GATE_COUNT = ARRAY_SIZE(GATES);

Result check_gates(const Facts *facts, const Settings *settings, unsigned guards)
{
    Result all = done();
    if (!guards)
        return all;
    FOR_EACH (gate, GATES, GATE_COUNT) {
        if (!(gate->groups & guards) || !purpose_has_row(facts->purpose, gate->only))
            continue;
        Result one = gate->check(facts, settings);
        if (one.kind == CANCEL || one.kind == FAIL)
            return with_wait(one, all);
        all = one.kind == WAIT ? with_wait(one, all) : with_wait(all, one);
    }
    return all;
}

bool fleet_is_stopped(const Facts *facts, const Settings *settings)
{
    FOR_EACH (gate, GATES, GATE_COUNT) {
        CLEAR(result_clear)
        Result one = gate->groups & GATES_OF_FLEET ? gate->check(facts, settings) : done();
        if (one.kind == CANCEL)
            return true;
    }
    return false;
}
