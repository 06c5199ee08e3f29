#include "drain/place.h"

#include "base/array.h"
#include "base/text.h"

void place_add_backend(PlaceSearch *search, const DrainPlan *plan, const Pod *pod)
{
    if (pod->ready && !pod->deletion_time && !streq(pod->node, plan->settings->node_id) &&
        !cluster_find_ahead(&plan->cluster, pod->node))
        search->needs_backend = false;
}

void place_add_node(PlaceSearch *search, const DrainPlan *plan, const Node *node, const cJSON *json)
{
    const PlannedPod *planned = plan_find(plan, search->uid.text);
    CLEAR(node_traits_clear) NodeTraits traits = node_traits_decode(json);
    if (!planned || !planned->workload || planned_is_pinned(planned) || planned->constraints.needs_company ||
        search->count == PLACES_TRIED)
        return;
    if (node->ready && !node->unschedulable && !node_is_in_cycle(node) &&
        constraints_select(&planned->constraints, &traits) &&
        constraints_tolerate(&planned->constraints, &traits)) {
        ARRAY_APPEND(search->candidates, search->count, (Candidate){xstrdup(node->name), traits.allocatable});
        traits.allocatable = (Resources){0};
    }
}

void place_add_occupant(Candidate *candidate, const DrainPlan *plan, const Id *uid, const Pod *pod)
{
    const PlannedPod *planned = plan_find(plan, uid->text);
    if (!planned || pod->finished)
        return;
    CLEAR(resources_clear) Resources requests = resources_requested(pod->spec);
    CLEAR(strmap_clear) StrMap labels = json_strmap(pod->labels);
    resources_add(&candidate->used, &requests, 1);
    FOR_EACH (term, planned->constraints.apart, planned->constraints.apart_count)
        candidate->repels |= pod_term_matches(term, pod->namespace, &labels);
}

bool place_has_room(const Candidate *candidate, const DrainPlan *plan, const Id *uid)
{
    const PlannedPod *planned = plan_find(plan, uid->text);
    return planned && !candidate->repels &&
           resources_room_for(&planned->requests, &candidate->allocatable, &candidate->used, NULL) > 0;
}

void place_search_clear(PlaceSearch *search)
{
    FOR_EACH (candidate, search->candidates, search->count) {
        free(candidate->name);
        resources_clear(&candidate->allocatable);
        resources_clear(&candidate->used);
    }
    free(search->candidates);
    *search = (PlaceSearch){0};
}
