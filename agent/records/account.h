/* How a cycle ends and how its verdict changes. Each function changes a Node's history, and keeps the account
 * of past cycles in step. `node` is the Node before the change. */
#pragma once

#include "records/node_patch.h"

/* What the Node's records tell so far of the cycle that began at `started`. */
PastCycle account_open(const Node *node, Usec started);

/* `restored` is when the node came back, or 0 if the cycle was rolled back. */
void account_end_cycle(History *history, Usec cycle, Usec restored);
/* For the cycle that has just ended, if it gets no verdict. */
void account_note_rollback(History *history, const Node *node, const char *cause, Usec now);

/* Makes the verdict on the cycle of `started` pending. `booted` is when the node was seen to be up again. */
void account_begin_verdict(History *history, const Node *node, Usec started, Usec booted, Usec now);
/* The same for a node that is back on its previous kernel. What it has shown on the trial's no longer counts.
 */
void account_begin_reversion(History *history, const Node *node, Usec started, Usec booted, Usec now);
void account_fail(History *history, const char *cause, Usec now);
/* Any verdict but pending and failed. `probation_ends` is 0 for no probation. */
void account_conclude(History *history, HealthVerdict verdict, Usec probation_ends, Usec now);

/* Drops the oldest past cycles, if the Node would otherwise store too much after `patch`. */
void account_make_room(NodePatch *patch, const Node *node);
