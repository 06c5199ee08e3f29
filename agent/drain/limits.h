/* Every limit of the drain, with its reason. */
#pragma once

#include "base/usec.h"

#define PLAN_PODS_MAX 10000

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
/* A controller creates a missing pod, and the scheduler tries a pending one again, within 10 s. */
#define REPLACEMENT_PLACED_WITHIN (12 * SECONDS)
/* With --replica-ready-timeout=0. */
#define SURGE_TIMEOUT (5 * MINUTES)
/* Of a workload's Ready replicas on other nodes, and again of its others. One is enough to decide. */
#define REPLICAS_KEPT 32

/* Shorter waits are not worth a write that says so. */
#define SLOW_TO_STOP_AFTER (10 * SECONDS)
#define SLOW_TO_REPLACE_AFTER (1 * SECONDS)
/* A kubelet needs a moment past the grace period. */
#define STUCK_AFTER (3 * SECONDS)
