/* The reboot cycle: all of rota's policy, as a function from the settings, what is known and the time to
 * what to do next. It touches no socket, clock or random source, so the simulator runs this very code.
 *
 * Its driver tells it what it learns, and then calls cycle_step. */
#pragma once

#include "cycle/checks.h"
#include "cycle/status.h"
#include "options/settings.h"
#include "records/lock.h"
#include "records/node_patch.h"

typedef struct Cycle Cycle;

typedef struct Instant {
    Usec local;   /* Monotonic, and above 0. */
    Usec cluster; /* The API server's time. */
} Instant;

/* Actions run one at a time, each ended by cycle_action_done. */
typedef enum ActionKind {
    ACTION_NONE,
    ACTION_READ_NODE,
    ACTION_READ_LOCK,
    ACTION_READ_HOLDER, /* cycle_saw_peer with the Node `holder`. */
    ACTION_LIST_NODES,  /* cycle_saw_peer with each, uncached. */
    ACTION_WRITE_LOCK,
    ACTION_WRITE_NODE,
    ACTION_WRITE_NOTICE, /* A Node patch too, but one whose failure holds nothing up. */
    ACTION_PUBLISH,
    ACTION_REBOOT,
    ACTION_COUNT,
} ActionKind;

typedef struct Action {
    ActionKind kind;
    char *holder;
    bool all_nodes; /* With readiness and cordons; otherwise the metadata of marked ones. */
    Lock lock;
    NodePatch patch;
    Condition condition;
} Action;

typedef enum Outcome {
    OUTCOME_DONE,
    OUTCOME_CONFLICT,
    OUTCOME_MISSING,
    OUTCOME_REFUSED,
    OUTCOME_UNKNOWN, /* It may have happened, or may yet. */
} Outcome;

typedef struct Step {
    const Action *action; /* To start now, or NULL. It lives until cycle_action_done. */
    /* A check whose number changes is cancelled, and then started anew unless the number is 0. */
    unsigned tickets[CHECK_COUNT];
    bool follow_lock; /* The Node is always followed. */
    bool evict;
    Usec wake_at; /* On the local clock. */
} Step;

typedef struct DrainReport {
    bool empty;       /* The pods have been listed, and none is left. */
    bool refused;     /* An eviction or the list failed when it was last tried. */
    bool slow;        /* `detail` names something that has held the drain up, and is worth telling. */
    int progress;     /* Grows whenever the drain gets further. */
    char detail[640]; /* What is left; empty until something is known. */
} DrainReport;

typedef enum EventKind {
    EVENT_CYCLE_STARTED,
    EVENT_DRAINING,
    EVENT_REBOOTING,
    EVENT_RESTORED,
    EVENT_LOCK_RELEASED,
    EVENT_CANCELLED,
    EVENT_FAILED,
    EVENT_REBOOT_LOOP,
    EVENT_HALTED,
    EVENT_STALLED,
    EVENT_SLOT_RECLAIMED,
    EVENT_COUNT,
} EventKind;

/* Something that happened once, for an Event and perhaps a notification. */
typedef struct CycleEvent {
    EventKind kind;
    char node[256];
    Id node_uid;
    char message[MESSAGE_SIZE];
} CycleEvent;

/* `settings` must outlive the cycle. */
Cycle *cycle_new(const Settings *settings, const char *boot_id, uint64_t seed);
void cycle_free(Cycle *cycle);

const Step *cycle_step(Cycle *cycle, Instant now);
bool cycle_take_event(Cycle *cycle, CycleEvent *ret);

/* These two take what their argument owns; NULL says that the object is gone. The first Node must be a
 * current one. Later ones may be stale, since every write is a compare-and-swap. */
void cycle_saw_node(Cycle *cycle, Node *node);
void cycle_saw_lock(Cycle *cycle, Lock *lock);
/* How many agents the DaemonSet should have; 0 if it does not say. Comes after the lock of the same reply. */
void cycle_saw_fleet_size(Cycle *cycle, int size);
/* A watch broke, so changes may have been missed. */
void cycle_doubt_node(Cycle *cycle);
void cycle_doubt_lock(Cycle *cycle);
void cycle_saw_peer(Cycle *cycle, const Node *peer);
void cycle_saw_drain(Cycle *cycle, const DrainReport *report);
/* From each DaemonSet with a Ready pod on this node to that pod's container. Takes what `ready` owns. */
void cycle_saw_daemons(Cycle *cycle, StrMap *ready);
void cycle_answer(Cycle *cycle, Check check, Verdict verdict, const char *detail);
/* A read or write that succeeded has handed over the object first. */
void cycle_action_done(Cycle *cycle, Outcome outcome, const char *detail);

const Status *cycle_status(const Cycle *cycle);
/* Whether the sentinel or an operator asks for a reboot. */
Verdict cycle_need(const Cycle *cycle);
/* Whether the sentinel, the reboot method or the roles were found wanting when last checked. */
bool cycle_check_fails(const Cycle *cycle, Check check);
/* As last seen; zeroed before that. */
const Node *cycle_node(const Cycle *cycle);
