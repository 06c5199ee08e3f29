/* Where the scheduler puts a pod cannot be known. So each pod goes to a likely node, and that gives warnings.
 * A misfit needs a proof, in which only those pods take up room that are surely there. */
#include "forecast/placement.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/core/limits.h"
#include "forecast/seating.h"

/* The pods of one shape that leave in one drain. */
typedef struct Batch {
    Shape *shape;
    Occupant **pods;
    size_t count;
    int unplaced; /* As they are likely to be placed. */
    int homeless; /* Pods of the shape that are not surely on another node. */
} Batch;

typedef struct Placing {
    Seating seating;
    Forecast *forecast;
    Occupant **pending;
    size_t pending_count;
    bool forced;        /* So far each pod had one node to go to, and fitted there. */
    int64_t preempting; /* The highest priority of a pod that found no room, and may take it from others. */

    Turn *turn;
    Batch *batches;
    size_t batch_count;
} Placing;

static void add_to_batch(Placing *placing, Occupant *occupant)
{
    Batch *batch = NULL;
    FOR_EACH (other, placing->batches, placing->batch_count)
        batch = other->shape == occupant->shape ? other : batch;
    if (!batch)
        batch = ARRAY_APPEND(placing->batches, placing->batch_count, (Batch){occupant->shape});
    ARRAY_APPEND(batch->pods, batch->count, occupant);
}

static void evict_all(Placing *placing)
{
    Seats *seats = seating_of(&placing->seating, placing->turn);
    for (size_t i = seats->count; i-- > 0;) {
        Occupant *occupant = seats->occupants[i];
        if (!occupant->moves)
            continue;
        seating_move(&placing->seating, occupant, NULL,
                     occupant->certainty == UNACCOUNTED ? UNACCOUNTED : LIKELY_THERE);
        if (occupant->shape->workload && !occupant->shape->unforeseeable)
            add_to_batch(placing, occupant);
        else
            placing->forced &= !occupant->shape->workload;
    }
}

/* On the emptiest node, as the scheduler tends to. */
static bool place(Placing *placing, Occupant *occupant)
{
    Seating *seating = &placing->seating;
    CLEAR(view_clear) View view = view_likely(seating, occupant->shape);
    Turn *best = NULL;
    int open = 0;
    const char *limit;
    FOR_EACH (turn, placing->forecast->turns, placing->forecast->count) {
        bool is_better = !best || seating_of(seating, turn)->count < seating_of(seating, best)->count;
        if ((!is_better && open > 1) || seating_objection(seating, occupant->shape, turn))
            continue;
        open++;
        if (is_better && seating_room(seating, &view, turn, &limit) > 0)
            best = turn;
    }
    placing->forced &= best && open == 1 && !occupant->shape->has_other_rules;
    if (best)
        seating_move(seating, occupant, best, occupant->certainty);
    else if (occupant->shape->preempts && open > 0)
        placing->preempting = usec_max(placing->preempting, occupant->shape->priority);
    return best;
}

/* As in "cpu on 2 nodes, a taint on 1 node". */
static void describe_limits(const StrList *limits, char *line, size_t size)
{
    CLEAR(strlist_clear) StrList told = {0};
    text_format(line, size, "%s",
                limits->count > 0 ? "what keeps it from the other nodes is " : "there is no other node");
    FOR_EACH (limit, limits->items, limits->count) {
        if (strlist_has(&told, *limit))
            continue;
        int nodes = 0;
        FOR_EACH (other, limits->items, limits->count)
            nodes += streq(*other, *limit);
        text_format(line, size, "%s%s%s on %d", line, told.count > 0 ? ", " : "", *limit, nodes);
        strlist_add(&told, *limit);
    }
}

/* How many of the shape's pods have no place at best. */
static int count_misfits(const Placing *placing, Batch *batch, char *why, size_t size)
{
    const Seating *seating = &placing->seating;
    CLEAR(view_clear) View view = view_sure(seating, batch->shape, placing->preempting);
    CLEAR(strlist_clear) StrList limits = {0};
    FOR_EACH (member, batch->shape->members, batch->shape->member_count)
        batch->homeless += seating->occupancy->occupants[*member].certainty == LIKELY_THERE;
    /* Where all have found a likely place, there is nothing to prove. */
    if (batch->unplaced == 0 || batch->homeless == 0)
        return 0;
    int64_t misfits = batch->homeless;
    FOR_EACH (turn, placing->forecast->turns, placing->forecast->count) {
        const char *objection = seating_objection(seating, batch->shape, turn), *limit = NULL;
        int room = objection ? 0 : seating_room(seating, &view, turn, &limit);
        if (room > 0)
            view_take(&view, turn);
        misfits -= room;
        CLEANUP(free)
        char *text = objection ? xstrdup(objection)
                               : xasprintf("%s%s", streq(limit, "anti-affinity") ? "" : "too little ", limit);
        if (turn != placing->turn)
            strlist_add(&limits, streq(text, "too little pods") ? "the limit on pods" : text);
    }
    describe_limits(&limits, why, size);
    return (int)usec_max(misfits, 0);
}

static void hang(Turn *turn)
{
    turn->stuck_for = time_until_rollback(turn->settings, NO_PROGRESS_FOR_AT_MOST);
}

static bool may_get_a_node(const Placing *placing, const Shape *shape)
{
    const Turn *turn = placing->turn;
    const char *hostname = strmap_get(&turn->node.labels, KEY_HOSTNAME);
    bool pinned = constraints_name(&shape->constraints, turn->node.name, hostname);
    FOR_EACH (volume, shape->volumes, shape->volume_count)
        pinned |= node_affinity_names(&(*volume)->affinity, turn->node.name, hostname);
    return placing->forecast->has_autoscaler && !pinned;
}

static void name_misfits(Turn *turn, const Batch *batch, int misfits, const char *why)
{
    const Shape *shape = batch->shape;
    char names[500] = "";
    bool all = misfits >= batch->homeless;
    FOR_EACH (pod, batch->pods, batch->count) {
        TEXT_LIST_ADD(names, (*pod)->name);
        if (all)
            turn_add_obstacle(turn, "room", MAY_FINISH, "pod %s/%s of %s will have no place: %s",
                              shape->namespace, (*pod)->name, shape->workload, why);
    }
    /* Which of them, is up to the scheduler. */
    if (!all)
        turn_add_obstacle(turn, "room", MAY_FINISH,
                          "%d of the pods of %s will have no place: %s; this drain moves %s", misfits,
                          shape->workload, why, names);
}

static void judge_batch(Placing *placing, Batch *batch)
{
    const Shape *shape = batch->shape;
    Turn *turn = placing->turn;
    char why[400];
    int misfits = count_misfits(placing, batch, why, sizeof(why));
    if (batch->unplaced == 0)
        return;
    if (may_get_a_node(placing, shape)) {
        forecast_note(placing->forecast, "The autoscaler may have to add a node for %s.", shape->workload);
        return;
    }
    if (misfits == 0) {
        turn_add_obstacle(turn, "tight", MAY_FINISH, "%s may find the room taken by other pods",
                          shape->workload);
        return;
    }
    name_misfits(turn, batch, misfits, why);
    if (shape->budget && misfits > shape->spare) {
        hang(turn);
        turn_add_obstacle(turn, "room", CANNOT_FINISH,
                          "%s has no room for %d of its pods, and the disruption budget %s can spare %d: %s",
                          shape->workload, misfits, shape->budget, shape->spare, why);
    } else if (misfits >= shape->replicas && shape->replicas > 1) {
        turn_note_downtime(turn, shape->workload);
    }
}

/* Workloads under budgets may each have room, and not all together. */
static void judge_together(Placing *placing)
{
    CLEAR(resources_clear) Resources needed = {0};
    CLEAR(resources_clear) Resources offered = {0};
    CLEAR(resources_clear) Resources used = {0};
    char names[500] = "";
    int64_t highest_priority = placing->preempting;
    FOR_EACH (batch, placing->batches, placing->batch_count) {
        const Shape *shape = batch->shape;
        if (!shape->budget || batch->homeless <= shape->spare)
            continue;
        for (int i = shape->spare; i < batch->homeless; i++)
            resources_add(&needed, &shape->requests, 1);
        highest_priority = usec_max(highest_priority, shape->priority);
        TEXT_LIST_ADD(names, shape->workload);
    }
    if (needed.count == 0)
        return;
    FOR_EACH (turn, placing->forecast->turns, placing->forecast->count) {
        const Seats *seats = seating_of(&placing->seating, turn);
        bool is_open = false;
        FOR_EACH (batch, placing->batches, placing->batch_count)
            is_open = is_open ||
                      (batch->shape->budget && !seating_objection(&placing->seating, batch->shape, turn));
        if (is_open)
            resources_add(&offered, &turn->traits.allocatable, 1);
        if (is_open && highest_priority <= seats->lowest_priority)
            resources_add(&used, &seats->surely_used, 1);
    }
    const char *lacking;
    if (resources_room_for(&needed, &offered, &used, &lacking) > 0)
        return;
    hang(placing->turn);
    turn_add_obstacle(
        placing->turn, "room", CANNOT_FINISH,
        "the other nodes have too little %s for what the disruption budgets need of these together: %s",
        lacking, names);
}

static void end_turn(Placing *placing)
{
    Seating *seating = &placing->seating;
    seating->draining = NULL;
    FOR_EACH (batch, placing->batches, placing->batch_count) {
        FOR_EACH (each, batch->pods, batch->count) {
            Occupant *occupant = *each;
            if (placing->turn->stuck_for)
                seating_move(seating, occupant, placing->turn, UNACCOUNTED);
            else if (placing->forced)
                seating_move(seating, occupant, occupant->turn, SURELY_THERE);
            else if (!occupant->turn)
                ARRAY_APPEND(placing->pending, placing->pending_count, occupant);
        }
        free(batch->pods);
    }
    free(TAKE(placing->batches));
    placing->batch_count = 0;

    /* The node is back, and is all that has changed for them. */
    for (size_t i = placing->pending_count; i-- > 0;) {
        Occupant *occupant = placing->pending[i];
        const char *limit;
        CLEAR(view_clear) View view = view_likely(seating, occupant->shape);
        if (!seating_objection(seating, occupant->shape, placing->turn) &&
            seating_room(seating, &view, placing->turn, &limit) > 0) {
            seating_move(seating, occupant, placing->turn, occupant->certainty);
            placing->pending[i] = placing->pending[--placing->pending_count];
        }
    }
}

static void play_turn(Placing *placing, Turn *turn)
{
    bool is_tight = false;
    placing->seating.draining = placing->turn = turn;
    evict_all(placing);
    /* As in a drain, those with a budget go first. */
    for (int budgeted = 1; budgeted >= 0; budgeted--)
        FOR_EACH (batch, placing->batches, placing->batch_count)
            if ((batch->shape->budget != NULL) == budgeted)
                FOR_EACH (pod, batch->pods, batch->count)
                    batch->unplaced += !place(placing, *pod);
    FOR_EACH (batch, placing->batches, placing->batch_count) {
        judge_batch(placing, batch);
        is_tight |= batch->unplaced > 0;
    }
    if (is_tight && !turn->stuck_for && !placing->forecast->has_autoscaler)
        judge_together(placing);
    end_turn(placing);
}

bool find_misfits(Occupancy *occupancy)
{
    Forecast *forecast = occupancy->forecast;
    Placing placing = {seating_new(occupancy), forecast, .forced = !occupancy->has_pending_pods,
                       .preempting = INT64_MIN};
    CLEANUP(free) Turn **by_place = xcalloc(forecast->count + 1, sizeof(Turn *));
    bool hangs = false;
    FOR_EACH (turn, forecast->turns, forecast->count)
        by_place[turn->place] = turn;
    FOR_EACH (turn, by_place + 1, forecast->count) {
        /* A drain that the agent can tell will not finish moves no pod. */
        if (!*turn || !(*turn)->settings || (*turn)->stuck_for)
            continue;
        play_turn(&placing, *turn);
        hangs |= (*turn)->stuck_for != 0;
    }
    free(placing.pending);
    seating_clear(&placing.seating);
    return hangs;
}
