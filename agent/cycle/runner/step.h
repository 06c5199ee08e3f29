/* What the cycle wants of its driver after each step. */
#pragma once

#include "cycle/core/checks.h"
#include "cycle/core/effect.h"

typedef struct Step {
    const Effect *effect; /* To start now, or NULL. It lives until cycle_effect_done. */
    /* A check whose number changes is cancelled, and then started anew unless the number is 0. */
    unsigned check_numbers[CHECK_COUNT];
    bool follow_lock; /* The Node is always followed. */
    bool calls_only;  /* Only while the DaemonSet's label calls this node, or all. */
    bool follow_tickets;
    bool follow_pods; /* Those on this node. */
    bool evict;
    bool exit;    /* The settings have a mistake, and no cycle is left to end. */
    Usec wake_at; /* On the local clock. */
} Step;
