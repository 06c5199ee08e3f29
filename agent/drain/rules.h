/* Which pod may go now. No I/O. */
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
/* Whether the pod may go only as it was seen. Once it is Ready, another node may count on it. */
bool rules_evict_unchanged(const DrainPlan *plan, const PlannedPod *planned);
