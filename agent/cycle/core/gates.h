/* What keeps a node from starting a cycle. Until the commit, a gate also stops one. The agent, the simulator
 * and `rota plan` all use these. */
#pragma once

#include "cycle/core/stage.h"

/* Gates come in groups, and each checkpoint names those that guard it. */
enum {
    GATES_TO_START = 1 << 0, /* The rest after a slot, and whether a reboot can work at all. */
    GATES_OF_OPERATOR =
        1 << 1, /* Pauses, holds, approvals, halts, back-offs, other tools and broken records. */
    GATES_OF_SETTINGS = 1 << 2, /* The window, and a mistake in the settings. */
    GATES_OF_CYCLE = 1 << 3,    /* The need for the cycle, and the TTL. */
    GATES_OF_SLOT = 1 << 4,
    GATES_TO_REPEAT = 1 << 5, /* The limits on asking again after a restart. */

    GATES_TO_GO_BACK = 1 << 6, /* What keeps a node that is still cordoned on a kernel that has failed. */
    /* The queue reads some of the same gates by these. */
    GATES_OF_FLEET = 1 << 7, /* Those that close for every node at once. */
    GATES_OF_NODE = 1 << 8,  /* Those that close for this node, with no known end. */
};

typedef struct Gate {
    /* DONE if it is open, CANCEL or FAIL with a status if it is closed, and WAIT if that is unknown. The wake
     * is when time alone may change the answer. */
    Result (*check)(const Facts *facts, const Settings *settings);
    unsigned groups;
    unsigned only; /* For these purposes, or 0 for all. */
    /* The kind of obstacle that `rota plan` shows. NULL if the gate reads more than the Node, the lock, the
     * settings and the time, so that only the agent can tell. */
    const char *obstacle;
} Gate;

extern const Gate GATES[];
extern const size_t GATE_COUNT;

/* DONE if every gate of the groups in `guards` is open. CANCEL or FAIL, with a status, for the first that is
 * closed, whatever is unknown about the others. Otherwise WAIT. */
Result check_gates(const Facts *facts, const Settings *settings, unsigned guards);
/* Whether a pause, a halt or the state of the lock keeps the queue from moving, whatever this node's purpose.
 */
bool fleet_is_stopped(const Facts *facts, const Settings *settings);
