/* Where a node stands and why, as the log, the metrics and the Node's condition tell it. */
#pragma once

#include "records/node.h"

typedef enum Reason {
    REASON_NONE, /* Nothing is known yet. */
    REASON_NOT_REQUIRED,
    REASON_CHECK_FAILED,
    REASON_OUTSIDE_WINDOW,
    REASON_PAUSED,
    REASON_HELD,
    REASON_AWAITING_APPROVAL,
    REASON_BLOCKED,
    REASON_WAITING_FOR_LOCK,
    REASON_BACKING_OFF,
    REASON_REBOOT_LOOP,
    REASON_HALTED,
    REASON_DRY_RUN,
    REASON_DRAINING,
    REASON_INSTALLING,
    REASON_REBOOTING,
    REASON_MAINTENANCE,
    REASON_RESTORING,
    REASON_COOLING,
    REASON_ROLLING_BACK,
    REASON_UNHEALTHY,
    REASON_COUNT,
} Reason;

typedef struct Status {
    Reason reason;
    char message[MESSAGE_SIZE];
} Status;

/* It names no holder: that would cost every waiter a write at every handoff. */
#define WAITING_MESSAGE "waiting for a slot in the lock"
/* Written before the request, and still true while the node is down and can write nothing. */
#define REBOOTING_MESSAGE "the node is about to reboot, or is down"

bool status_equal(const Status *a, const Status *b);

const char *reason_name(Reason reason);
/* Whether the Node's condition has this reason. */
bool node_says(const Node *node, Reason reason);
Phase reason_phase(Reason reason);
/* Whether it keeps a node from a reboot that it may need. */
bool reason_blocks(Reason reason);
/* Whether somebody should look. */
bool reason_is_warning(Reason reason);
