/* The parts of the cycle. Each looks at what is known, says where the node stands, and begins at most one
 * action. They run again on every change, so each must be safe to repeat. */
#pragma once

#include "cycle/state.h"

/* Written before the request, and still true while the node is down and can write nothing. */
#define REBOOTING_MESSAGE "the node is about to reboot, or is down"

typedef enum Position {
    AT_IDLE,
    AT_WAITING,
    AT_CLAIMING,
    AT_DRAINING,
    AT_REBOOTING,
    AT_RESTORING,
    AT_RESTORING_FOR_KURED,
    AT_COOLING,
    AT_STANDSTILL, /* The records allow nothing, and the status says why. */
} Position;

/* position.c */
Position find_position(Cycle *c);
/* Forgets the last turn, unless it is this one. */
void enter_turn(Cycle *c, Usec cycle);
/* Whether the Node's history tells how the slot's cycle ended. Not so if an operator has removed it, or if
 * the Node at hand is from before its restoration. */
bool history_covers(const Cycle *c, const Slot *slot);

/* In the order of the cycle, from idle.c to cooling.c. */
void stay_idle(Cycle *c);
void wait_for_turn(Cycle *c);
void claim_turn(Cycle *c, const Slot *slot);
/* Returns whether the node is ready for the commit. */
bool drain_node(Cycle *c, bool *ret_forced);
/* Whether it is cordoned and its pods are gone or, by --force-reboot, given up on. */
bool node_is_drained(Cycle *c, bool *ret_forced);
void commit_reboot(Cycle *c, bool forced);
void await_reboot(Cycle *c);
void restore_node(Cycle *c);
void finish_for_kured(Cycle *c, const Slot *slot);
/* `slot` is NULL if only the post-reboot hook is left. */
void cool_down(Cycle *c, const Slot *slot);

/* rolling_back.c */
typedef enum Rollback {
    ROLLBACK_CANCELLED,
    ROLLBACK_FAILED, /* Backs off. */
} Rollback;
/* Does nothing once the reboot may have been asked for. */
PRINTF(3) void roll_back(Cycle *c, Rollback kind, const char *format, ...);
/* The one way back from there: for a request that was refused, or has had its time. */
PRINTF(2) void abandon_reboot(Cycle *c, const char *format, ...);

/* gates.c */
/* Whether something that takes no asking keeps the node from a reboot. If so, the status says what. */
bool gate_is_closed(Cycle *c);
bool in_reboot_loop(const Cycle *c);
/* Asks the gates that take asking, one after another. If the verdict is no, `*blocker` tells which. */
Verdict ask_gates(Cycle *c, Usec since, bool about_to_go, Check *blocker);

/* preflight.c */
/* Whether a reboot could work on this node at all. If not, `*ret_cause` has the remedy. */
Verdict preflight(Cycle *c, const char **ret_cause);

/* slots.c */
/* NULL also while the lock is not known. */
const Slot *own_slot(const Cycle *c);
bool slot_is_free(const Cycle *c);
/* Writes this node's slot of the current turn, and gives up being the witness. NULL if not now. */
Slot *write_own_slot(Cycle *c, Phase phase);
/* Rewrites the slot often enough that nobody takes an unmarked holder for gone. */
void keep_slot_alive(Cycle *c, const Slot *slot, Phase phase);
/* Returns the lock that is being written, for further edits, or NULL if not now. */
Lock *release_slot(Cycle *c, const Slot *slot);
/* Counts nodes that never came back, from UID to name, in a lock that is being written. */
void write_off(Cycle *c, Lock *lock, const StrMap *nodes);
void describe_halt(const Cycle *c, const Lock *lock, char message[MESSAGE_SIZE]);

/* witness.c */
void witness_holders(Cycle *c);
bool is_witness(const Cycle *c);
/* Returns whether the write has begun. `blocked_since` is 0 unless Prometheus is in the way. */
bool become_witness(Cycle *c, Usec blocked_since);

/* asking_for_all.c. The first two do nothing unless Prometheus is this node's blocker. */
void offer_to_ask_for_all(Cycle *c);
void keep_asking_for_all(Cycle *c);
bool another_asks_for_all(Cycle *c);
/* How long this node will leave Prometheus to another. */
Usec draw_patience(Cycle *c);

/* stalls.c */
void report_own_stall(Cycle *c);
/* Reports the stall of `slot` in `phase`, unless that has been done. `node` is NULL for this one. */
void report_stall(Cycle *c, const Slot *slot, const Node *node, Phase phase, const char *detail);
/* When the cycle on `mark` counts as stalled, in cluster time. */
Usec stall_time(const Cycle *c, const CycleRecord *record);

/* tidying.c, notices.c and publishing.c */
void tidy_records(Cycle *c);
void update_notice(Cycle *c);
void publish_status(Cycle *c);
