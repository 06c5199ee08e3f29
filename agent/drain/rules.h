/* Which pod may go now. No I/O. */
#pragma once

#include "drain/worklist.h"

typedef enum Move {
    MOVE_FIND_DAEMONSET,
    MOVE_EVICT,
    MOVE_RESTART_ROLLOUT,
} Move;

/* Works out what each pod waits for. These two lower *wake_at to when time alone changes their answer. */
void rules_judge(Worklist *worklist, Instant now, Usec *wake_at);
/* The pod to send the next request for, or NULL. It is in flight until rules_answered. */
Resident *rules_next(Worklist *worklist, Instant now, bool evicting, Move *ret_move, Usec *wake_at);
void rules_answered(Resident *resident, Move move, bool accepted);

/* Marks the workloads whose replicas matter, once their specs and the budgets are known. */
void rules_choose_guarded(const Worklist *worklist, Namespace *namespace);
/* Whether the pod may go only as it was seen. Once it is Ready, another node may count on it. */
bool rules_evict_unchanged(const Worklist *worklist, const Resident *resident);
