#include "drain/namespace.h"

#include "base/array.h"
#include "base/text.h"

Budget *namespace_find_budget(const Namespace *namespace, const char *name)
{
    FOR_EACH (budget, namespace->budgets, namespace->budget_count)
        if (streq((*budget)->name, name))
            return *budget;
    return NULL;
}

Budget *namespace_add_budget(Namespace *namespace, const char *name)
{
    Budget *budget = xcalloc(1, sizeof(*budget));
    budget->name = xstrdup(name);
    return *ARRAY_APPEND(namespace->budgets, namespace->budget_count, budget);
}

void namespace_remove_budget(Namespace *namespace, Budget *budget)
{
    FOR_EACH (place, namespace->budgets, namespace->budget_count)
        if (*place == budget)
            *place = namespace->budgets[--namespace->budget_count];
    free(budget->name);
    free(budget);
}

Workload *namespace_find_workload(const Namespace *namespace, WorkloadKind kind, const char *kind_name,
                                  const char *name)
{
    FOR_EACH (workload, namespace->workloads, namespace->workload_count)
        if ((*workload)->kind == kind && streq((*workload)->name, name) &&
            (kind != WORKLOAD_OTHER || streq((*workload)->kind_name, kind_name)))
            return *workload;
    return NULL;
}

Workload *namespace_add_workload(Namespace *namespace, const Pod *pod)
{
    Workload *workload = xcalloc(1, sizeof(*workload));
    *workload = (Workload){pod->workload_kind, xstrdup(pod->workload_kind_name), xstrdup(pod->workload)};
    return *ARRAY_APPEND(namespace->workloads, namespace->workload_count, workload);
}

void namespace_free(Namespace *namespace)
{
    FOR_EACH (budget, namespace->budgets, namespace->budget_count) {
        free((*budget)->name);
        free(*budget);
    }
    FOR_EACH (workload, namespace->workloads, namespace->workload_count)
        workload_free(*workload);
    free(namespace->budgets);
    free(namespace->workloads);
    strlist_clear(&namespace->shared_claims);
    free(namespace->problem);
    free(namespace->name);
    free(namespace);
}
