/* What the coordinator keeps of the other Nodes: their tickets, and who has passed. */
#pragma once

#include "records/node.h"

typedef struct QueueEntry {
    char *name;
    Ticket ticket;   /* Without the name of its lock. It may be absent. */
    Voucher voucher; /* Of its last reboot. */

    int misses; /* Calls that this ticket has left unanswered. */
    Usec passed_over_until;
    bool listed;
} QueueEntry;

/* Starts zeroed. */
typedef struct Queue {
    QueueEntry *entries; /* By name. */
    size_t count;
    bool complete;
} Queue;

/* Takes in what the Node says for the lock `lock`. These two return whether anything has changed. */
bool queue_put(Queue *queue, const Node *node, const char *lock);
bool queue_remove(Queue *queue, const char *name);
QueueEntry *queue_find(const Queue *queue, const char *name);
/* The same, but adds an empty one if there is none. */
QueueEntry *queue_insert(Queue *queue, const char *name);
/* Between these two every Node is put. The others are removed at the end. */
void queue_begin_list(Queue *queue);
void queue_end_list(Queue *queue);
void queue_clear(Queue *queue);

/* How long a call to this node may take. It grows, so that slow checks keep no node from its turn. */
Usec queue_call_timeout(const QueueEntry *entry);
/* Has others go before a node that has not answered, until its ticket changes or for a while. */
void queue_pass_over(Queue *queue, const char *name, Usec now);
