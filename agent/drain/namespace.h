/* What a drain knows of a namespace with pods to evict. It keeps only what bears on those. No I/O. */
#pragma once

#include "drain/budget.h"
#include "drain/workload.h"

typedef struct Namespace {
    char *name;
    Budget **budgets;
    size_t budget_count;
    Workload **workloads;
    size_t workload_count;
    StrList shared_claims; /* Those that pods on several nodes may mount. That never changes. */

    unsigned arrivals; /* Of pods to evict. */
    unsigned surveyed; /* How many of them the last survey has covered. */
    Usec listed_at;    /* When it began, by the API server's clock. */
    bool outdated;     /* Something has happened that calls for a new survey. */
    bool current;      /* What is known can be acted on. */
    char *problem;     /* Why the last survey has failed, or NULL. */

    bool guards_pods; /* A pod that has yet to go has a budget, or replicas that matter. */
    bool holds_pods;  /* One is waiting for them. */
} Namespace;

Budget *namespace_find_budget(const Namespace *namespace, const char *name);
/* Only its name is set. */
__attribute__((returns_nonnull)) Budget *namespace_add_budget(Namespace *namespace, const char *name);
void namespace_remove_budget(Namespace *namespace, Budget *budget);
/* `kind_name` matters only for WORKLOAD_OTHER. */
Workload *namespace_find_workload(const Namespace *namespace, WorkloadKind kind, const char *kind_name,
                                  const char *name);
/* The pod's. */
Workload *namespace_add_workload(Namespace *namespace, const Pod *pod);
void namespace_free(Namespace *namespace);
