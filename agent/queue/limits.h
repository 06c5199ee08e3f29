/* Every limit of the queue, with its reason. */
#pragma once

#include "base/usec.h"

/* The coordinator. */

/* While a node is ready to go. With the time until the next check, a dead one costs less than a minute. */
#define RENEW_EVERY (10 * SECONDS)
#define SILENT_AFTER (25 * SECONDS)
/* Tickets may wait for days, for a window or an operator. */
#define DORMANT_RENEW_EVERY (4 * MINUTES)
#define DORMANT_SILENT_AFTER (10 * MINUTES)
/* However many wait, one of them checks on the coordinator about this often. */
#define CHECK_EVERY (2 * SECONDS)
#define DORMANT_CHECK_EVERY (20 * SECONDS)
/* With so few waiters, a change in their number is not worth a write. */
#define FEW_WAITERS 4

/* Calls. */

/* A called node runs its preflight, which usually takes milliseconds. */
#define CALL_TIMEOUT_FIRST (5 * SECONDS)
#define CALL_TIMEOUT_MOST (40 * SECONDS)
#define PASSED_OVER_FIRST (1 * MINUTES)
#define PASSED_OVER_MOST (8 * MINUTES)
/* Spend at most a quarter of the time calling agents that do not answer. */
#define TIME_PER_TIME_IN_VAIN 4
/* kured takes slots outside the queue, and nodes that keep trying must leave them a gap. */
#define GAP_BEFORE_RETRY (2 * SECONDS)
/* A node with little to drain writes to the lock again at once, and each write in between would make that
 * fail. */
#define GAP_AFTER_START (200 * MILLISECONDS)
#define JUST_STARTED_FOR (2 * SECONDS)
/* A node that waits for Prometheus on behalf of others may go away without a word. */
#define OBJECTION_GOOD_FOR (2 * MINUTES)

/* Waiters. */

/* A fleet starts waiting all at once when a window opens. */
#define FIRST_LOOK_WITHIN (5 * SECONDS)
/* A node that is called sooner never says that it waits. */
#define TELL_OF_WAIT_AFTER (1 * SECONDS)
/* A ticket's `from` may come from the local clock, which is not worth a write when the two drift. */
#define FROM_TOLERANCE (2 * SECONDS)

/* A node whose ticket belongs to another release goes without the queue. */

/* So that not all write at once. */
#define SPREAD_WITHOUT_QUEUE (1 * SECONDS)

/* Holders. */

/* Short turns need no looking after. With the round, that keeps a reclaim within 20 s. */
#define LOOK_AFTER_STILL_FOR (3 * SECONDS)
#define ROUND_EVERY (8 * SECONDS)
/* Every waiter then makes the rounds. */
#define ROUND_WITHOUT_QUEUE_EVERY (30 * SECONDS)
/* A holder that is up knows more about its stall, so it gets to speak first. */
#define HOLDER_SPEAKS_WITHIN (15 * SECONDS)

/* The rollout's summary. */

/* A node that tries again this soon, or whose window opens this soon, belongs to the same rollout. */
#define ROLLOUT_WAITS_FOR (5 * MINUTES)
/* The agent that should have ended it may have died, or kured may have gone last. */
#define ROLLOUT_FORGOTTEN_AFTER (12 * HOURS)
/* From a slot being freed, or from a gate that opens, to the coordinator's sight of the ticket. */
#define TICKET_FOLLOWS_WITHIN (2 * SECONDS)
