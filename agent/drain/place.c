#include "drain/place.h"

#include "base/array.h"
#include "base/text.h"

void place_add_backend(PlaceSearch *search, const Worklist *worklist, const Pod *pod)
{
    if (pod->ready && !pod->deletion_time && !streq(pod->node, worklist->settings->node_id) &&
        !cluster_find_ahead(&worklist->cluster, pod->node))
        search->needs_backend = false;
}

void place_add_node(PlaceSearch *search, const Worklist *worklist, const Node *node, const cJSON *json)
{
    const Resident *resident = worklist_find(worklist, search->uid.text);
    CLEAR(node_traits_clear) NodeTraits traits = node_traits_decode(json);
    if (!resident || !resident->workload || resident_is_pinned(resident) ||
        resident->constraints.needs_company || search->count == PLACES_TRIED)
        return;
    if (node->ready && !node->unschedulable && !node_is_in_cycle(node) &&
        constraints_select(&resident->constraints, &traits) &&
        constraints_tolerate(&resident->constraints, &traits)) {
        ARRAY_APPEND(search->candidates, search->count, (Candidate){xstrdup(node->name), traits.allocatable});
        traits.allocatable = (Resources){0};
    }
}

void place_add_occupant(Candidate *candidate, const Worklist *worklist, const Id *uid, const Pod *pod)
{
    const Resident *resident = worklist_find(worklist, uid->text);
    if (!resident || pod->finished)
        return;
    CLEAR(resources_clear) Resources requests = resources_requested(pod->spec);
    CLEAR(strmap_clear) StrMap labels = json_strmap(pod->labels);
    resources_add(&candidate->used, &requests, 1);
    FOR_EACH (term, resident->constraints.apart, resident->constraints.apart_count)
        candidate->repels |= pod_term_matches(term, pod->namespace, &labels);
}

bool place_has_room(const Candidate *candidate, const Worklist *worklist, const Id *uid)
{
    const Resident *resident = worklist_find(worklist, uid->text);
    return resident && !candidate->repels &&
           resources_room_for(&resident->requests, &candidate->allocatable, &candidate->used, NULL) > 0;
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
