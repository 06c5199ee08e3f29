/* A disruption budget as a drain knows it. No I/O. */
#pragma once

#include "kube/selector.h"

typedef struct BudgetStatus {
    bool counted; /* The numbers are those of its present spec. */
    int allowed, healthy, desired, expected;
} BudgetStatus;

typedef struct Budget {
    char *name;
    bool managed; /* By an operator, which may lift it. */
    bool lets_unready_go;
    BudgetStatus status;
    int spent; /* Evictions that the status may not show yet. */
    bool listed;
    /* As last judged: its pods that have yet to leave this node, and those of them that can run on no other.
     */
    int covered_here, trapped_here;
} Budget;

/* It borrows its name from `json`. False if it is no budget. */
[[nodiscard]] bool budget_decode(const cJSON *json, Budget *ret, Selector *ret_selector);

/* Whether the API server would let a running pod go. */
bool budget_allows(const Budget *budget, bool pod_is_ready);
/* Whether it cannot do without so many pods even when all are healthy. `replicas` are those of one of its
 * workloads. */
bool budget_can_never_spare(const Budget *budget, int replicas, int pods);
