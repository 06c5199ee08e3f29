/* What keeps a node that needs a reboot from starting one. Until the commit, a gate also stops one. */
#pragma once

#include "cycle/stage.h"

/* Gates come in groups, and each stage names those that guard it. */
enum {
    GATES_TO_START = 1 << 0, /* The rest after a slot, and whether a reboot can work at all. */
    GATES_OF_OPERATOR =
        1 << 1, /* Pauses, holds, approvals, halts, back-offs, and records that need repair. */
    GATES_OF_SETTINGS = 1 << 2, /* The window, and a mistake in the settings. */
    GATES_OF_CYCLE = 1 << 3,    /* The need for the reboot, and the TTL. */
    GATES_OF_SLOT = 1 << 4,
    GATES_TO_REPEAT = 1 << 5, /* The limits on asking again after a restart. */

    /* The queue reads some of the same gates by these. */
    GATES_OF_FLEET = 1 << 6, /* Those that close for every node at once. */
    GATES_OF_NODE = 1 << 7,  /* Those that close for this node, with no known end. */
};

/* Whether a pause, a halt or the state of the lock keeps every node from starting. */
bool fleet_is_stopped(const Facts *facts, const Settings *settings);

/* DONE if every gate of the groups in `guards` is open. CANCEL or FAIL, with a status, for the first that is
 * closed, whatever is unknown about the others. Otherwise WAIT. */
Result check_gates(const Facts *facts, const Settings *settings, unsigned guards);

/* The gates that take asking, up to `last`, one after another. DONE if all have passed since `since`. CANCEL,
 * with a status, if one has not, and then `*ret_blocker` is that one. */
Result ask_gates(const Facts *facts, const Settings *settings, Check last, LocalTime since,
                 Check *ret_blocker);
/* The same for all of them. The `round` starts anew if it has stood still, as it does while a request waits
 * for its retry. */
Result ask_gates_in_one_go(const Facts *facts, const Settings *settings, Stopwatch *round);
