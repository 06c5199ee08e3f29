/* The nodes that count toward --max-failed-nodes, and the halt that they have caused. */
#pragma once

#include "records/node.h"
#include "records/slot.h"

#define FAILURES_MAX 1000

typedef struct Failure {
    Id uid;
    char node[256];

    /* These are zero in a record from 0.1.0. */
    Usec cycle;
    bool booted;
    bool canary;
    bool on_trial;   /* Not stored. Its kernel is held at once, halt or no halt. */
    bool recovered;  /* During a halt, which keeps its nodes on the list. */
    Usec in_service; /* When it failed, if it had passed or had been given pods by then. */
    char cause[200];
    Id kernel_before, kernel_after, expected_kernel;
    Id update; /* The digest of the one that it has been given, or empty. */
} Failure;

typedef struct Failures {
    RecordState state;
    Failure *items;
    size_t count;
    Usec halted_at; /* Only an operator resets it. */
} Failures;

/* Never fails: `state` tells. `text` is NULL for an absent record. */
Failures failures_decode(const char *text);
/* The caller owns the record. */
cJSON *failures_encode(const Failures *failures);
Failures failures_copy(const Failures *failures);
void failures_clear(Failures *failures);

/* What the Node's records tell of the failure of its cycle `cycle`. */
Failure failure_of(const Node *node, Usec cycle);
/* Whether a node counts as failed when others free its slot. `node` is zeroed if it was deleted. */
bool holder_has_failed(const Node *node, const Slot *slot, Failure *ret);
const char *failure_cause(const Failure *failure);
/* Whether the node was to boot `kernel`, or did, and had not run it before. */
bool failure_is_of_kernel(const Failure *failure, const Id *kernel);

Failure *failures_find(const Failures *failures, const Id *uid);
/* Replaces the one with the same UID, or else adds it while there is room. */
void failures_put(Failures *failures, const Failure *failure);
void failures_remove(Failures *failures, size_t index);

/* Whether the slot should say that its node is being removed. It should not if the node has been down for
 * long: then it is being replaced because it never came back, which is a failure. */
bool holder_is_leaving(const Node *node, const Slot *slot, Usec now);
