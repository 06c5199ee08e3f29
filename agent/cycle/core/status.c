#include "cycle/core/status.h"

#include "base/text.h"

static const struct {
    const char *name;
    Phase phase;
    bool warning;
} REASONS[REASON_COUNT] = {
    [REASON_NONE] = {"Starting", PHASE_IDLE},
    [REASON_NOT_REQUIRED] = {"NotRequired", PHASE_IDLE},
    [REASON_CHECK_FAILED] = {"CheckFailed", PHASE_IDLE, true},
    [REASON_OUTSIDE_WINDOW] = {"OutsideWindow", PHASE_WAITING},
    [REASON_PAUSED] = {"Paused", PHASE_WAITING},
    [REASON_HELD] = {"Held", PHASE_WAITING},
    [REASON_AWAITING_APPROVAL] = {"AwaitingApproval", PHASE_WAITING},
    [REASON_BLOCKED] = {"Blocked", PHASE_WAITING, true},
    [REASON_WAITING_FOR_LOCK] = {"WaitingForLock", PHASE_WAITING},
    [REASON_BACKING_OFF] = {"BackingOff", PHASE_WAITING, true},
    [REASON_REBOOT_LOOP] = {"RebootLoop", PHASE_WAITING, true},
    [REASON_HALTED] = {"Halted", PHASE_WAITING, true},
    [REASON_DRY_RUN] = {"DryRun", PHASE_WAITING},
    [REASON_DRAINING] = {"Draining", PHASE_DRAINING},
    [REASON_INSTALLING] = {"Installing", PHASE_INSTALLING},
    [REASON_REBOOTING] = {"Rebooting", PHASE_REBOOTING},
    [REASON_MAINTENANCE] = {"Maintenance", PHASE_MAINTENANCE},
    [REASON_RESTORING] = {"Restoring", PHASE_RESTORING},
    [REASON_COOLING] = {"Cooling", PHASE_COOLING},
    [REASON_ROLLING_BACK] = {"RollingBack", PHASE_ROLLING_BACK, true},
    [REASON_UNHEALTHY] = {"Unhealthy", PHASE_IDLE, true},
};

bool status_equal(const Status *a, const Status *b)
{
    return a->reason == b->reason && streq(a->message, b->message);
}

const char *reason_name(Reason reason)
{
    return REASONS[reason].name;
}

bool node_says(const Node *node, Reason reason)
{
    return streq(node->condition.reason, reason_name(reason));
}

Phase reason_phase(Reason reason)
{
    return REASONS[reason].phase;
}

bool reason_blocks(Reason reason)
{
    return REASONS[reason].phase == PHASE_WAITING || reason == REASON_CHECK_FAILED;
}

bool reason_is_warning(Reason reason)
{
    return REASONS[reason].warning;
}
