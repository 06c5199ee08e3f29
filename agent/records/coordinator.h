/* The coordinator's record on the DaemonSet, and the label by which it wakes waiters. */
#pragma once

#include "records/record.h"

/* The label that every waiter hears. */
#define CALL_ALL "all"

/* The rollout under way, for its summary and the metrics. Nothing else rests on it. */
typedef struct Rollout {
    Usec started; /* 0 if there is none. */
    Usec updated;
    int passed, failed, rolled_back;
} Rollout;

typedef struct Coordinator {
    char node[256]; /* Empty if there is none. */
    bool waits;     /* It needs a reboot itself, so another would be better. */
    Usec renewed;

    char called[256]; /* The node that is to take a slot, or empty. */
    Usec called_turn; /* The `last_turn` of that node's ticket, so that a call is good for one turn. */

    /* From these the others work out how seldom to check on it. */
    int tickets;
    int ready; /* Those that can go, or are the next that can. It falls only when all are told. */

    int kernels;     /* The digest of the held and approved kernels, when all were last told. */
    Rollout rollout; /* It outlasts a coordinator that resigns. */
    Id label;        /* CALL_ALL, a node's token, or empty. */
} Coordinator;

/* It is only advice, so what cannot be read counts as absent. Both arguments may be NULL. */
Coordinator coordinator_decode(const char *text, const char *label);
/* The caller owns the record. */
cJSON *coordinator_encode(const Coordinator *coordinator);

/* The label that wakes this node. Its name may be too long for one. */
Id call_token(const char *node);
