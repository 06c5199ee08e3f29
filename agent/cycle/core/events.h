/* What happens once, for an Event and perhaps a notification. */
#pragma once

#include "options/settings.h"
#include "records/node.h"

typedef enum EventKind {
    EVENT_CYCLE_STARTED,
    EVENT_DRAINING,
    EVENT_INSTALLING,
    EVENT_REBOOTING,
    EVENT_RESTORED,
    EVENT_RESTORED_ON_OLD_KERNEL,
    EVENT_RESTORED_WITHOUT_REBOOT,
    EVENT_REVERTED,
    EVENT_CANNOT_REVERT,
    EVENT_MAINTENANCE,
    EVENT_HANDED_BACK,
    EVENT_SLOT_FREED,
    EVENT_CANCELLED,
    EVENT_FAILED,
    EVENT_REBOOT_LOOP,
    EVENT_HALTED,
    EVENT_STALLED,
    EVENT_SLOT_RECLAIMED,
    EVENT_LABEL_REFUSED,
    EVENT_UNHEALTHY,
    EVENT_RECOVERED,
    EVENT_WORKLOAD_NOT_BACK,
    EVENT_DRAIN_BLOCKED,
    EVENT_CYCLE_ENDED, /* Its message is the account of the cycle, as JSON. */
    EVENT_SILENCE_FAILED,
    EVENT_ROLLOUT_STARTED,
    EVENT_ROLLOUT_ENDED,
    EVENT_COUNT,
} EventKind;

typedef struct CycleEvent {
    EventKind kind;
    char node[256];
    Id node_uid;
    char message[MESSAGE_SIZE];
} CycleEvent;

/* Oldest first. Starts zeroed. */
typedef struct Events {
    CycleEvent *items;
    size_t count;
} Events;

PRINTF(4) void events_add(Events *events, EventKind kind, const Node *node, const char *format, ...);
/* Adds what lies between two versions of a Node. Events come from what the Node shows, not from replies, so a
 * lost reply loses none and a restart repeats none. */
void events_add_changes(Events *events, const Settings *settings, const Node *old, const Node *node);
/* Empties `from`. */
void events_move(Events *events, Events *from);
bool events_take(Events *events, CycleEvent *ret);
void events_clear(Events *events);
