/* Every limit of the drain, with its reason. */
#pragma once

#include "base/usec.h"

#define WORKLIST_PODS_MAX 10000

/* Requests. */

/* Each needs a TLS connection of its own, and more handshakes cost more time than they save. */
#define REQUESTS_AT_ONCE 6
#define ASK_AGAIN_FIRST (1 * SECONDS)
#define ASK_AGAIN_MOST (5 * SECONDS)
/* In case a watch goes quiet without breaking. */
#define RELIST_EVERY (1 * MINUTES)
/* Budgets and replicas that are not watched are listed again when they are older, and matter. */
#define SURVEY_GOOD_FOR (2 * SECONDS)
/* Each takes a connection too. The namespaces beyond are polled. */
#define WATCHES_MAX 32
/* A longer selector may not fit a proxy's limit for URLs, so its key alone is asked for. */
#define SELECTOR_VALUES_MAX 100

/* Pods that arrive in spite of the cordon. */

#define LATE_ARRIVALS_MAX 3
#define LATE_PACE (1 * SECONDS)
#define LATE_BURST (5 * SECONDS)

/* Waiting. */

/* Some operators act on a refused eviction, through a webhook. So their pods are asked for now and then. */
#define ASK_OPERATOR_EVERY (1 * MINUTES)
/* Beyond --replica-ready-timeout, for a node that went first to give up its replica, and for any other to
 * come back and make room. The first is shorter, so that of two nodes that wait for each other the later
 * yields. */
#define NODE_AHEAD_WAITED_FOR (15 * MINUTES)
#define ROOM_WAITED_FOR (30 * MINUTES)
/* What broke in a cycle that ended this long ago counts as broken before, unless this node needed its reboot
 * by then. */
#define ROLLOUT_REMEMBERED_FOR (24 * HOURS)
/* Rook's budget for its monitors has no owner, and is raised up to 45 s after one is back in the quorum. So a
 * budget over several workloads gets longer than IMPOSSIBLE_BUDGET_WAIT. */
#define SHARED_BUDGET_WAIT (5 * MINUTES)
/* With --replica-ready-timeout=0. */
#define SURGE_TIMEOUT (5 * MINUTES)
/* Of a workload's Ready replicas on other nodes, and again of its others. One is enough to decide. */
#define REPLICAS_KEPT 32
/* Of a StatefulSet, where every one counts. Members beyond are not waited for. */
#define MEMBERS_KEPT 2000
/* Nodes that are searched for room for the last backend of a webhook. If all are full, it stays. */
#define PLACES_TRIED 16

/* Shorter waits are not worth a write that says so. */
#define SLOW_TO_STOP_AFTER (10 * SECONDS)
#define SLOW_TO_REPLACE_AFTER (1 * SECONDS)
/* A kubelet needs a moment past the grace period. */
#define STUCK_AFTER (3 * SECONDS)
