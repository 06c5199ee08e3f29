#include "queue/order.h"

#include "base/text.h"
#include "options/settings.h"
#include "queue/limits.h"

bool may_be_down_with(const SlotSpec *spec, const char *other_zone)
{
    return !spec->by_zone || (!is_empty(other_zone) && streq(spec->zone.text, other_zone));
}

static bool pool_has_room(const Lock *lock, const Id *pool, int limit)
{
    FOR_EACH (slot, lock->slots, lock->count)
        if (pools_overlap(pool, &slot->pool) && (--limit == 0 || slot->canary))
            return false;
    return lock->count < CONCURRENCY_MAX;
}

bool lock_has_room(const Lock *lock, const SlotSpec *spec)
{
    FOR_EACH (slot, lock->slots, lock->count)
        if (!may_be_down_with(spec, slot->zone) || (spec->tier.control_plane && slot->tier.control_plane))
            return false;
    return pool_has_room(lock, &spec->pool, spec->limit);
}

static bool holds_slot(const Lock *lock, const char *name)
{
    FOR_EACH (slot, lock->slots, lock->count)
        if (!slot_is_manual(slot) && streq(slot->node, name))
            return true;
    return false;
}

static void note_change(Order *order, Usec time, Usec now)
{
    if (time > now)
        order->changes_at = usec_min(order->changes_at, time);
}

static void take_places(Order *order, const Queue *queue, const Lock *lock, Usec now)
{
    Usec longest_since = NEVER;
    FOR_EACH (entry, queue->entries, queue->count) {
        const Ticket *ticket = &entry->ticket;
        if (ticket->state != RECORD_OK || holds_slot(lock, entry->name))
            continue;
        bool ready = ticket_is_ready(ticket, now) && now >= entry->passed_over_until;
        order->places[order->count++] = (Place){entry, ready};
        order->ready += ready;
        note_change(order, usec_max(ticket->from, entry->passed_over_until), now);
        /* A pool that is stuck must not keep the nodes of another from trying again. */
        Usec since = usec_max(ticket->since, ticket->last_turn);
        if (ready && since < longest_since && pool_has_room(lock, &ticket->spec.pool, ticket->spec.limit))
            longest_since = since;
    }
    FOR_EACH (place, order->places, order->count) {
        const Ticket *ticket = &place->entry->ticket;
        /* A turn for an earlier reboot does not put an urgent request behind others. */
        bool excused = ticket->spec.tier.urgent && ticket->last_turn < ticket->since;
        place->repeats = ticket->last_turn > longest_since && !excused;
    }
}

/* Negative if `a` is of a class that goes before that of `b`. */
static int compare_classes(const Place *a, const Place *b)
{
    return a->repeats != b->repeats ? a->repeats - b->repeats
                                    : tier_compare(a->entry->ticket.spec.tier, b->entry->ticket.spec.tier);
}

static int compare_places(const void *first, const void *second)
{
    const Place *a = first, *b = second;
    Usec longer = a->entry->ticket.since - b->entry->ticket.since;
    int by_class = compare_classes(a, b);
    return by_class ? by_class : longer ? (longer < 0 ? -1 : 1) : strcmp(a->entry->name, b->entry->name);
}

/* Prometheus tells all who ask the same. So the first that it stops asks for those behind, who keep their
 * order. */
static void spread_objections(Order *order, Usec now)
{
    CLEANUP(free) int *objecting = xcalloc(order->count + 1, sizeof(*objecting));
    size_t count = 0;
    FOR_EACH (place, order->places, order->count) {
        const Ticket *ticket = &place->entry->ticket;
        FOR_EACH (prometheus, objecting, count)
            place->objected |= *prometheus == ticket->prometheus;
        if (place->objected || !place->ready || now >= ticket->objected + OBJECTION_GOOD_FOR)
            continue;
        place->objected = true;
        objecting[count++] = ticket->prometheus;
        note_change(order, ticket->objected + OBJECTION_GOOD_FOR, now);
    }
}

static bool ramp_has_room(const Queue *queue, const Lock *lock, const QueueEntry *waiter)
{
    const SlotSpec *spec = &waiter->ticket.spec;
    int passed = 0, in_maintenance = 0;
    FOR_EACH (slot, lock->slots, lock->count)
        in_maintenance += pools_overlap(&spec->pool, &slot->pool) && phase_is_open_ended(slot->phase);
    FOR_EACH (entry, queue->entries, queue->count)
        passed += entry != waiter && ticket_is_covered(&waiter->ticket, &entry->voucher);
    return pool_has_room(lock, &spec->pool, ramp_limit(spec, passed, in_maintenance));
}

/* Maintenance may last for days, so it takes its slot and holds nobody else up. */
static bool higher_tier_is_in_cycle(const Lock *lock, Tier tier)
{
    FOR_EACH (slot, lock->slots, lock->count)
        if (tier_compare(slot->tier, tier) < 0 && !phase_is_open_ended(slot->phase))
            return true;
    return false;
}

static const QueueEntry *find_next(const Order *order, const Queue *queue, const Lock *lock)
{
    const Place *first = NULL;
    CLEAR(strlist_clear) StrList ramping = {0};
    FOR_EACH (place, order->places, order->count) {
        const Ticket *ticket = &place->entry->ticket;
        if (!place->ready || place->objected)
            continue;
        first = first ? first : place;
        if (compare_classes(first, place) != 0 || higher_tier_is_in_cycle(lock, ticket->spec.tier))
            return NULL;
        if (!lock_has_room(lock, &ticket->spec) || strlist_has(&ramping, ticket->spec.pool.text))
            continue;
        if (!ticket->canaries || ramp_has_room(queue, lock, place->entry))
            return place->entry;
        strlist_add(&ramping, ticket->spec.pool.text);
    }
    return NULL;
}

Order order_of(const Queue *queue, const Lock *lock, Usec now)
{
    Order order = {.places = xcalloc(queue->count + 1, sizeof(*order.places)), .changes_at = NEVER};
    take_places(&order, queue, lock, now);
    qsort(order.places, order.count, sizeof(*order.places), compare_places);
    spread_objections(&order, now);
    order.next = find_next(&order, queue, lock);
    return order;
}

void order_clear(Order *order)
{
    free(order->places);
    *order = (Order){0};
}
