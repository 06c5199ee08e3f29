/* Which pod may go now: P8. No I/O. */
#pragma once

#include "drain/plan.h"

typedef enum Move {
    MOVE_FIND_DAEMONSET,
    MOVE_EVICT,
    MOVE_RESTART_ROLLOUT,
} Move;

/* Works out what each pod waits for. These two lower *wake_at to when time alone changes their answer. */
void rules_judge(DrainPlan *plan, Instant now, Usec *wake_at);
/* The pod to send the next request for, or NULL. It is in flight until rules_answered. */
PlannedPod *rules_next(DrainPlan *plan, Instant now, bool evicting, Move *ret_move, Usec *wake_at);
void rules_answered(PlannedPod *planned, Move move, bool accepted);

/* Marks the workloads whose replicas matter, once their specs and the budgets are known. */
void rules_choose_guarded(const DrainPlan *plan, Namespace *namespace);
/* As last judged. */
bool rules_pod_is_in_the_way(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now);
Usec rules_replica_timeout(const Settings *settings);
/* Whether the pod is moved by restarting its Deployment. */
bool rules_surges(const PlannedPod *planned);
