#include "forecast/seating.h"

#include "base/array.h"
#include "base/text.h"
#include "drain/cluster_findings.h"

Seats *seating_of(const Seating *seating, const Turn *turn)
{
    return &seating->nodes[turn - seating->occupancy->forecast->turns];
}

static void count_requests(Seats *seats, const Occupant *occupant, int sign)
{
    resources_add(&seats->used, &occupant->shape->requests, sign);
    if (occupant->certainty != SURELY_THERE)
        return;
    resources_add(&seats->surely_used, &occupant->shape->requests, sign);
    seats->lowest_priority = usec_min(seats->lowest_priority, occupant->shape->priority);
}

static void seat(Seating *seating, Occupant *occupant)
{
    Seats *seats = seating_of(seating, occupant->turn);
    ARRAY_APPEND(seats->occupants, seats->count, occupant);
    count_requests(seats, occupant, 1);
}

Seating seating_new(Occupancy *occupancy)
{
    Seating seating = {occupancy, xcalloc(occupancy->forecast->count + 1, sizeof(Seats))};
    FOR_EACH (seats, seating.nodes, occupancy->forecast->count)
        seats->lowest_priority = INT64_MAX;
    FOR_EACH (occupant, occupancy->occupants, occupancy->count)
        seat(&seating, occupant);
    return seating;
}

void seating_clear(Seating *seating)
{
    FOR_EACH (seats, seating->nodes, seating->occupancy->forecast->count) {
        free(seats->occupants);
        resources_clear(&seats->used);
        resources_clear(&seats->surely_used);
    }
    free(seating->nodes);
}

void seating_move(Seating *seating, Occupant *occupant, Turn *to, int certainty)
{
    if (occupant->turn) {
        Seats *seats = seating_of(seating, occupant->turn);
        count_requests(seats, occupant, -1);
        FOR_EACH (place, seats->occupants, seats->count)
            if (*place == occupant)
                *place = seats->occupants[--seats->count];
    }
    occupant->turn = to;
    occupant->certainty = certainty;
    if (to)
        seat(seating, occupant);
}

static bool counts(const View *view, const Occupant *occupant)
{
    return occupant->turn && (!view->sure_only || (occupant->certainty == SURELY_THERE &&
                                                   occupant->shape->priority >= view->least_priority));
}

/* NULL if the node is in none. */
static char *domain_of(const Turn *turn, const char *topology_key)
{
    const char *value = strmap_get(&turn->traits.labels, topology_key);
    return value ? xasprintf("%s=%s", topology_key, value) : NULL;
}

static void take_domain(View *view, const Turn *turn, const char *topology_key)
{
    CLEANUP(free) char *domain = domain_of(turn, topology_key);
    if (domain)
        strmap_set(&view->taken, domain, NULL);
}

static View with_rivals(const Seating *seating, Shape *shape, View view)
{
    occupancy_find_rivals(seating->occupancy, shape);
    FOR_EACH (rival, shape->rivals, shape->rival_count)
        FOR_EACH (member, rival->shape->members, rival->shape->member_count) {
            const Occupant *occupant = &seating->occupancy->occupants[*member];
            if (counts(&view, occupant))
                take_domain(&view, occupant->turn, rival->topology_key);
        }
    return view;
}

View view_likely(const Seating *seating, Shape *shape)
{
    return with_rivals(seating, shape, (View){shape});
}

View view_sure(const Seating *seating, Shape *shape, int64_t preempting)
{
    return with_rivals(
        seating, shape,
        (View){shape, true, usec_max(preempting, shape->preempts ? shape->priority : INT64_MIN)});
}

void view_clear(View *view)
{
    strmap_clear(&view->taken);
}

void view_take(View *view, const Turn *turn)
{
    FOR_EACH (rival, view->shape->rivals, view->shape->rival_count)
        if (rival->shape == view->shape)
            take_domain(view, turn, rival->topology_key);
}

const char *seating_objection(const Seating *seating, const Shape *shape, const Turn *turn)
{
    if (!constraints_select(&shape->constraints, &turn->traits))
        return "its node selector or affinity";
    FOR_EACH (volume, shape->volumes, shape->volume_count)
        if (!node_affinity_allows(&(*volume)->affinity, &turn->traits))
            return "its volume";
    if (!constraints_tolerate(&shape->constraints, &turn->traits))
        return "a taint";
    return turn == seating->draining || !node_will_take_pods(&turn->node)
               ? "a cordon or a node that is not Ready"
               : NULL;
}

int seating_room(const Seating *seating, const View *view, const Turn *turn, const char **ret_limit)
{
    const Shape *shape = view->shape;
    const Seats *seats = seating_of(seating, turn);
    const Resources *used = view->sure_only ? &seats->surely_used : &seats->used;
    CLEAR(resources_clear) Resources staying = {0};
    if (view->sure_only && view->least_priority > seats->lowest_priority) {
        FOR_EACH (occupant, seats->occupants, seats->count)
            if (counts(view, *occupant))
                resources_add(&staying, &(*occupant)->shape->requests, 1);
        used = &staying;
    }
    int room = resources_room_for(&shape->requests, &turn->traits.allocatable, used, ret_limit);
    FOR_EACH (rival, shape->rivals, shape->rival_count) {
        CLEANUP(free) char *domain = room > 0 ? domain_of(turn, rival->topology_key) : NULL;
        int most = !domain ? room : strmap_has(&view->taken, domain) ? 0 : rival->shape == shape ? 1 : room;
        if (most < room) {
            room = most;
            *ret_limit = "anti-affinity";
        }
    }
    return room;
}
