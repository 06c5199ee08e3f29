/* A disruption budget as a drain knows it. No I/O. */
#pragma once

#include "kube/selector.h"

typedef struct BudgetStatus {
    bool counted; /* The numbers are those of its present spec. */
    int allowed, healthy, desired, expected;
} BudgetStatus;

typedef struct Budget {
    char *name;
    bool owned; /* An operator may lift it. */
    bool lets_unready_go;
    BudgetStatus status;
    int spent; /* Evictions that the status may not show yet. */
    bool listed;
} Budget;

/* It borrows its name from `json`. False if it is no budget. */
[[nodiscard]] bool budget_decode(const cJSON *json, Budget *ret, Selector *ret_selector);

/* Whether the API server would let a running pod go. */
bool budget_allows(const Budget *budget, bool pod_is_ready);
/* Whether it allows nothing although all its pods are healthy, and nobody is going to change that. */
bool budget_is_impossible(const Budget *budget, int replicas);
