/* Every limit of the cycle that is no flag, with its reason. */
#pragma once

#include "base/usec.h"

/* Effects. */

/* A failed request is tried again after this, doubling. */
#define RETRY_FIRST (250 * MILLISECONDS)
#define RETRY_MOST (20 * SECONDS)
/* A conflict only means that the object has to be read again, unless it keeps happening. */
#define CONFLICTS_WITHOUT_DELAY 3
#define CONFLICT_RETRY_MOST (1 * SECONDS)
/* More in a row are no race, but a webhook's way of refusing. */
#define CONFLICTS_IN_A_ROW_MAX 16
/* A write that has failed so often is no passing fault, and counts as refused. */
#define FAILED_WRITES_TO_TELL 3
/* Roles that are being replaced, or that a starting API server has yet to load, refuse for a while. */
#define REFUSAL_PASSES_WITHIN (1 * MINUTES)
/* However often something undoes a write, each stage and chore gets this many at once, and then one at a
 * time. */
#define WRITE_BURST 20
#define WRITE_INTERVAL (15 * SECONDS)
/* The API server gives up on a request after one minute, so a write that timed out has landed by now. */
#define LATE_WRITE_LIMIT (2 * MINUTES)

/* Facts. */

/* A watch that starts this soon after a read has missed nothing that it will not show. */
#define LOCK_READ_FRESH_FOR (1 * SECONDS)
/* Agents learn the API server's time from a header that has whole seconds, and servers differ a little. */
#define CLOCK_TOLERANCE (10 * SECONDS)
/* A check that has not passed is asked again this often, or every --period if that is sooner. */
#define RECHECK_AT_LEAST_EVERY (1 * MINUTES)
/* After an outage, or after as long as that has lasted, all have reported and renewed again. */
#define CAUGHT_UP_WITHIN (1 * MINUTES)
/* At most, while the API server cannot be reached and timeouts stand still. */
#define STEP_IN_OUTAGE_EVERY (50 * MILLISECONDS)
/* A shorter wait is not worth a write that says so. */
#define WORTH_TELLING_AFTER (3 * SECONDS)

/* Before the cordon. */

/* The preflight and the count of other nodes are repeated if the cycle gets to its first change later. */
#define PREFLIGHT_FRESH_FOR (5 * SECONDS)
/* A check may be slow to answer. But after so long with none being asked, the earlier answers are old. */
#define PREFLIGHT_PAUSE_MOST (3 * SECONDS)
/* The last poll may be a whole period old, and a drain for nothing is what hurts. */
#define FRESH_BEFORE_CORDON_FOR (2 * SECONDS)
/* A node that has a slot and waits for others lists them this often, less so as the wait grows. */
#define RECOUNT_FIRST (1 * SECONDS)
#define RECOUNT_MOST (15 * SECONDS)
/* While this node keeps the slot no other lists the Nodes. But one that is unavailable itself might go. */
#define KEEP_SLOT_WHILE_UNAVAILABLE (1 * MINUTES)
/* A cluster of up to this size is listed whole at each turn, and keeps half of its nodes Ready. */
#define FEW_NODES 50
/* Half of the time after which the coordinator takes a holder whose Node is in no cycle for gone. */
#define RENEW_SLOT_EVERY (1 * MINUTES)

/* Silences. */

/* The alerts of a drain take minutes to fire, so a slow Alertmanager is not waited for. */
#define SILENCE_OPENS_WITHIN (1 * SECONDS)
/* So the boot gets nearly all of --silence-duration. */
#define RENEW_SILENCE_EVERY (2 * MINUTES)
#define SILENCE_RETRY_FIRST (2 * SECONDS)

/* Other tools. */

/* Nobody renews medik8s's Lease while the node is down, and a remediation would cut its boot short. */
#define LEASE_OUTLASTS_REBOOT_BY (1 * HOURS)
#define LEASE_IN_MAINTENANCE (30 * DAYS)
#define RENEW_LEASE_EVERY (5 * MINUTES)
#define TOOL_POLL (5 * SECONDS)

/* The drain. */

/* Something else wants this node to take pods. */
#define CORDONS_MAX 4
/* Some operators lift a budget when they see the cordon. It doubles with each failed cycle. */
#define IMPOSSIBLE_BUDGET_WAIT (30 * SECONDS)
/* Without --drain-timeout. Long enough for any budget that waits for a replacement. */
#define NO_PROGRESS_FOR_AT_MOST (30 * MINUTES)

/* The commit. */

/* Package managers hold an inhibitor for seconds, and asking logind is cheap. */
#define INHIBITOR_POLL (2 * SECONDS)
/* apt drops its inhibitor between one package and the next. */
#define INHIBITOR_QUIET_TIME (30 * SECONDS)
/* A drained node that waits for an inhibitor, or for an answer that it cannot get, is capacity lost. */
#define HELD_BACK_FOR_AT_MOST (30 * MINUTES)
#define NEXT_ROUND_AFTER (2 * SECONDS)
/* P2's "at that moment": an older round of last checks does not count, and a slow one is made once more. */
#define ROUND_GOOD_FOR (15 * SECONDS)
#define ROUND_QUICK_WITHIN (300 * MILLISECONDS)
/* A crash may have come before the request, or the request may be what crashes the agent. */
#define REQUESTS_MAX 3
/* A command can fail because the shutdown that it began has cut it off. SIGTERM then follows at once. */
#define FAILED_COMMAND_GRACE (5 * SECONDS)

/* After the boot. */

/* Most pods are back within seconds, and one that is not may take minutes. */
#define PODS_POLL_FIRST (1 * SECONDS)
#define PODS_POLL_MOST (10 * SECONDS)
/* One list serves the stages that follow each other at once. */
#define PODS_FRESH_FOR (1 * SECONDS)
/* A kubelet has reported on its pods by then, and a host with a wrong clock must not fail for it. */
#define OLD_STATUS_LASTS (15 * SECONDS)
/* A controller replaces a pod within moments, unless it is no longer meant to run there. */
#define ABSENT_POD_GONE_AFTER (3 * SECONDS)
/* A pod that has crashed and is Ready again may be about to crash again. This doubles with each crash. */
#define STEADY_AFTER_FIRST (10 * SECONDS)
#define STEADY_AFTER_MOST (1 * MINUTES)
/* During a soak or a release delay. One or two may be chance. */
#define CRASHES_TO_FAIL 3
/* A release delay that would outlast the TTL must not fail the node. */
#define JUDGE_BEFORE_TTL (15 * SECONDS)
/* A node that booted and is unhealthy counts through the rollout that broke it, though others pass. */
#define UNHEALTHY_COUNTS_FOR (24 * HOURS)
/* Kubernetes stores times in whole seconds. */
#define START_TIME_RESOLUTION (1 * SECONDS)
/* A mirror pod is current by then, and a node with a wrong clock must not hold the others up for good. */
#define MIRROR_PODS_STALE_FOR (10 * MINUTES)
/* The uncordon waits for so many tries to find out whether the node is a canary. */
#define LISTS_BEFORE_SOAKING 3
#define HOOK_POLL (10 * SECONDS)
/* A label that has been refused for so long is not going to be allowed. */
#define LABELS_TRIED_FOR (10 * MINUTES)

/* Probation. */

#define PROBATION (1 * HOURS)
/* With boots of seconds, a fault that takes as long to show would be all over the fleet by then. */
#define PASS_SETTLES_AFTER (10 * SECONDS)
/* A node's own agent knows more and can say so on its Node, so others give it this much longer. */
#define OWN_AGENT_SPEAKS_WITHIN (30 * SECONDS)
/* A node in a cycle lists those on probation this often, and more so when one has just begun to look bad. */
#define PROBATION_POLL_MOST (15 * SECONDS)
/* What looks bad before and after so long a gap may have been well in between. */
#define WATCH_BROKEN_AFTER (2 * MINUTES)
#define PROBATION_FRESH_FOR (2 * SECONDS)
/* It lists the pods of the first to pass, of these, and of those that look bad, up to the second limit. */
#define NEWEST_EXAMINED 2
#define UPDATED_NODES_KEPT 16
#define EVICTED_KNOWN_MAX 10000
/* Controllers and the scheduler have dealt with a full node's pods by then, unless they never will. */
#define PLACED_WITHIN (15 * SECONDS)
/* A list of a node's pods is repeated no sooner than this for each, however often they change. */
#define RELIST_PER_POD (50 * MILLISECONDS)
/* In a baseline. Beyond this, one list of all pods is as cheap as one for each namespace. */
#define NAMESPACES_SIZE_MAX 400

/* Trial boots. */

/* The host's timer allows twice --daemonset-ready-timeout, within these, for the agent to start. */
#define TRIAL_TIMER_LEAST (2 * MINUTES)
#define TRIAL_TIMER_WITHOUT_TIMEOUT (10 * MINUTES)
#define TRIAL_RENEWALS_PER_TIMER 4
/* Each look at the boot loader is a host job, with lines in the host's journal. */
#define BOOT_LOADER_POLL_PERIODS 5
#define HOST_JOB_RETRY_FIRST (2 * SECONDS)
/* A node that is broken may never stop its pods, and must go back all the same. In seconds. */
#define REVERT_WAITS_FOR_DELETE 60

/* Updates. */

/* An agent's first check comes within this time, so that a fleet that starts at once does not ask at once. */
#define FIRST_CHECKS_SPREAD_OVER (10 * MINUTES)
/* A check that fails is repeated after half of the time for which it has, within these. */
#define UPDATE_CHECK_RETRY_FIRST (1 * MINUTES)
#define UPDATE_CHECK_RETRY_MOST (1 * HOURS)
/* The node has a slot during the check before its drain, which should find everything downloaded. */
#define UPDATE_CONFIRMED_WITHIN (10 * MINUTES)

/* Between cycles. */

/* A failed cycle has moved pods for nothing. The first back-off is --period if that is longer. */
#define BACK_OFF_FIRST (1 * MINUTES)
#define BACK_OFF_MOST (6 * HOURS)
/* An operator who pauses and goes on should not wait, but a gate that flaps must not cordon without end. */
#define CANCELLATIONS_WITHOUT_BACK_OFF 2
#define CANCELLED_BACK_OFF_MOST (1 * HOURS)
/* A slot that is given back costs three writes, and holds the others up. The rest doubles until it has been
 * calm for a while. */
#define REST_FIRST (1 * SECONDS)
#define REST_MOST (1 * MINUTES)
#define RESTS_FORGOTTEN_AFTER (10 * MINUTES)
/* Two releases on one node share its condition, and must not overwrite each other without end. */
#define REASSERT_FIRST (5 * SECONDS)
#define REASSERT_MOST (30 * MINUTES)
