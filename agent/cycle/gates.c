/* What keeps a node that needs a reboot from starting one. Until the commit, it also stops one. */
#include "calendar/calendar.h"
#include "cycle/phases.h"

static bool paused(Cycle *c)
{
    if (c->lock.paused)
        say(c, REASON_PAUSED, "the fleet is paused: %s",
            c->lock.paused[0] ? c->lock.paused : "no reason was given");
    return c->lock.paused;
}

static bool locked_by_operator(Cycle *c)
{
    FOR_EACH (slot, c->lock.slots, c->lock.count)
        if (!slot->created) {
            say(c, REASON_PAUSED,
                "an operator holds the lock as \"%s\"; remove the annotation %s from the DaemonSet to go on",
                slot->node, c->settings->lock_annotation);
            return true;
        }
    return false;
}

static bool lock_unreadable(Cycle *c)
{
    if (c->lock.unreadable)
        say(c, REASON_BLOCKED,
            "the lock cannot be read; correct or remove the annotation %s on the DaemonSet",
            c->settings->lock_annotation);
    return c->lock.unreadable;
}

static bool held(Cycle *c)
{
    if (!node_has(&c->node, KEY_HOLD))
        return false;
    say(c, REASON_HELD, "the node is held by %s", KEY_HOLD);
    return true;
}

static bool halted(Cycle *c)
{
    if (!lock_halts(&c->lock, c->settings->max_failed_nodes))
        return false;
    char message[MESSAGE_SIZE];
    describe_halt(c, &c->lock, message);
    say(c, REASON_HALTED, "%s", message);
    return true;
}

static bool history_unreadable(Cycle *c)
{
    RecordState state = c->node.history.state;
    if (record_is_usable(state))
        return false;
    say(c, REASON_BLOCKED, "the annotation %s %s; remove it from the Node to go on", KEY_HISTORY,
        record_problem(state));
    return true;
}

bool in_reboot_loop(const Cycle *c)
{
    int most = c->settings->max_consecutive_reboots;
    return most > 0 && c->node.history.consecutive_reboots >= most &&
           c->answers[CHECK_SENTINEL].verdict == VERDICT_YES;
}

static bool looping(Cycle *c)
{
    if (!in_reboot_loop(c))
        return false;
    say(c, REASON_REBOOT_LOOP,
        "the sentinel still stands after %d reboots in a row; clear it, or run \"kubectl rota resume %s\", "
        "or remove the annotation %s from the Node",
        c->node.history.consecutive_reboots, c->node.name, KEY_HISTORY);
    return true;
}

static bool backing_off(Cycle *c)
{
    const History *history = &c->node.history;
    if (node_is_in_cycle(&c->node) || cluster_time_reached(c, history->next_try))
        return false;
    say(c, REASON_BACKING_OFF, "the next try is at %s, after failure %d: %s",
        time_text_seconds(history->next_try).text, history->failed_cycles, history->last_rollback);
    return true;
}

static bool outside_window(Cycle *c)
{
    if (window_is_open(c))
        return false;
    const Calendar *calendar = c->settings->calendar;
    const char *state =
        calendar_is_frozen(calendar, c->now.cluster) ? "reboots are frozen" : "the reboot window is closed";
    if (c->window_until == NEVER)
        say(c, REASON_OUTSIDE_WINDOW, "%s, and no window lies ahead", state);
    else
        say(c, REASON_OUTSIDE_WINDOW, "%s; the next window opens at %s", state,
            calendar_time_text(calendar, c->window_until).text);
    return true;
}

static bool unapproved(Cycle *c)
{
    if (!c->settings->require_approval || node_has(&c->node, KEY_APPROVED))
        return false;
    say(c, REASON_AWAITING_APPROVAL, "the reboot needs approval: set %s=true on the Node", KEY_APPROVED);
    return true;
}

/* With a wrong --node-id this would drain one machine and reboot another, and never restore either. */
static bool another_machine(Cycle *c)
{
    if (id_equal(&c->node.boot_id, &c->boot_id))
        return false;
    say(c, REASON_BLOCKED,
        "the Node reports the boot ID \"%s\" and this machine has \"%s\"; its kubelet is not up, or "
        "--node-id is wrong",
        c->node.boot_id.text, c->boot_id.text);
    return true;
}

bool gate_is_closed(Cycle *c)
{
    /* The first that is closed gives the status, so those that need an operator come first. */
    static bool (*const GATES[])(Cycle *) = {
        paused,  locked_by_operator, lock_unreadable, held,       halted,          history_unreadable,
        looping, backing_off,        outside_window,  unapproved, another_machine,
    };
    FOR_EACH (gate, GATES, ARRAY_SIZE(GATES))
        if ((*gate)(c))
            return true;
    return false;
}

Verdict ask_gates(Cycle *c, Usec since, bool about_to_go, Check *blocker)
{
    for (Check check = FIRST_GATE; check <= LAST_GATE; check++) {
        /* Permissions are the same for the whole fleet, so a waiter need not ask early. */
        if (check == CHECK_PERMISSIONS && !about_to_go)
            continue;
        Verdict verdict = ask(c, check, since);
        if (verdict == VERDICT_NONE)
            return VERDICT_NONE;
        if (verdict != VERDICT_YES) {
            say(c, REASON_BLOCKED, "%s", answer_detail(c, check));
            *blocker = check;
            return VERDICT_NO;
        }
    }
    return VERDICT_YES;
}
