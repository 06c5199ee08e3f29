#include "drain/budget.h"

#include "base/text.h"
#include "base/usec.h"

static int count_at(const cJSON *json, const char *path)
{
    return (int)usec_min(usec_max(json_int(json, path, 0), 0), INT32_MAX);
}

bool budget_decode(const cJSON *json, Budget *ret, Selector *ret_selector)
{
    const char *name = json_string(json, "metadata.name");
    /* Longhorn gives these no owner, and deletes them once the other pods have left their volumes. */
    bool of_longhorn = streq(name, "csi-attacher") || streq(name, "csi-provisioner");
    if (is_empty(name))
        return false;
    *ret = (Budget){
        .name = (char *)name,
        .managed = of_longhorn || cJSON_GetArraySize(json_at(json, "metadata.ownerReferences")) > 0,
        .lets_unready_go = streq(json_string(json, "spec.unhealthyPodEvictionPolicy"), "AlwaysAllow"),
        .status = {json_int(json, "status.observedGeneration", 0) >= json_int(json, "metadata.generation", 0),
                   count_at(json, "status.disruptionsAllowed"), count_at(json, "status.currentHealthy"),
                   count_at(json, "status.desiredHealthy"), count_at(json, "status.expectedPods")},
    };
    *ret_selector = selector_decode(json_at(json, "spec.selector"));
    return true;
}

bool budget_allows(const Budget *budget, bool pod_is_ready)
{
    const BudgetStatus *status = &budget->status;
    if (!pod_is_ready &&
        (budget->lets_unready_go || (status->desired > 0 && status->healthy >= status->desired)))
        return true;
    return status->counted && status->allowed > budget->spent;
}

bool budget_can_never_spare(const Budget *budget, int replicas, int pods)
{
    const BudgetStatus *status = &budget->status;
    /* `expected` may leave out a pod that has yet to be made anew. */
    return status->counted && status->desired > 0 && status->allowed < pods &&
           usec_max(status->expected, replicas) - pods < status->desired;
}
