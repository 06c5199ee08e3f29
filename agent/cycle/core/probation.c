#include "cycle/core/probation.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/core/limits.h"
#include "cycle/core/node_faults.h"

/* One that has yet to pass is expected to be, and its slot holds others up, unless it has lost that. */
static bool is_faulty(const Onlooker *onlooker, const Node *node)
{
    char cause[CAUSE_SIZE];
    return (node_is_on_probation(node) ||
            !lock_find(onlooker->lock, node->name, node->history.health.cycle)) &&
           find_node_faults(node, cause);
}

static bool is_telling(const Onlooker *onlooker, const Node *node)
{
    return digests_have(&onlooker->hosts, DIGEST_OF(node->name)) || node->history.health.doubted ||
           is_faulty(onlooker, node);
}

static bool is_of_own_pool(const Onlooker *onlooker, const Node *node)
{
    return id_equal(&node->history.health.pool, &onlooker->pool);
}

/* Damage that takes time shows first on the oldest that has passed, and the next pods land on the newest. */
static void drop_the_ordinary(Probation *probation, const Onlooker *onlooker)
{
    for (size_t i = probation->count; i-- > 0;) {
        const Node *node = &probation->nodes[i].node;
        int older = 0, newer = 0;
        FOR_EACH (other, probation->nodes, probation->count) {
            older += other->node.history.restored < node->history.restored &&
                     node_is_on_probation(&other->node) &&
                     is_of_own_pool(onlooker, &other->node) == is_of_own_pool(onlooker, node);
            newer += other->node.history.restored > node->history.restored;
        }
        bool wanted = is_telling(onlooker, node) || (older == 0 && node_is_on_probation(node)) ||
                      newer < NEWEST_EXAMINED;
        if (wanted && i < UPDATED_NODES_KEPT)
            continue;
        node_clear(&probation->nodes[i].node);
        ARRAY_REMOVE(probation->nodes, probation->count, &probation->nodes[i]);
    }
}

static Usec earlier_of(Usec known, Usec time)
{
    return known ? usec_min(known, time) : time;
}

static void count_pass(Probation *probation, const Onlooker *onlooker, const Node *node)
{
    const Health *health = &node->history.health;
    Voucher voucher = health_voucher(health);
    if (health->verdict == HEALTH_PENDING)
        return;
    Usec began = health->probation_ends - PROBATION;
    probation->passed++;
    probation->first_pass = earlier_of(probation->first_pass, began);
    if (!voucher_covers(&voucher, &onlooker->pool, node_needed_since(onlooker->node, onlooker->now),
                        &onlooker->expected_kernel, &onlooker->expected_update))
        return;
    probation->first_voucher = earlier_of(probation->first_voucher, began);
    /* The first pod of this very drain proves nothing about the second. */
    probation->carried |= health->carried && health->carried + START_TIME_RESOLUTION < onlooker->drain_began;
}

/* Once it is bad, it is watched until it is well or has failed. */
static bool is_watched(const Onlooker *onlooker, const Node *node)
{
    const Health *health = &node->history.health;
    Usec timeout = health->timeout * SECONDS;
    if (health->verdict == HEALTH_PENDING)
        return true;
    return node_is_on_probation(node) &&
           onlooker->now < health->probation_ends + (is_telling(onlooker, node) ? 2 * timeout : 0);
}

void probation_add(Probation *probation, const Onlooker *onlooker, const Node *node, Digests *evicted)
{
    const Health *health = &node->history.health;
    const Failure *counted = failures_find(&onlooker->lock->failed, &node->uid);
    if (streq(node->name, onlooker->node->name) || !streq(node->history.lock, onlooker->lock_name) ||
        node_is_in_cycle(node) || node_is_leaving(node) || node_steering(node, KEY_EXCUSED, 0).set)
        return;
    bool failed = health->verdict == HEALTH_FAILED || (counted && counted->cycle == health->cycle);
    if (!failed && !is_watched(onlooker, node))
        return;

    digests_add(&probation->names, DIGEST_OF(node->name), SIZE_MAX);
    if (failed) {
        digests_add(&probation->failed, DIGEST_OF(node->name), SIZE_MAX);
        return;
    }
    digests_merge(evicted, &health->baseline.evicted, EVICTED_KNOWN_MAX);
    count_pass(probation, onlooker, node);
    ARRAY_APPEND(probation->nodes, probation->count, (Updated){node_copy(node)});
    drop_the_ordinary(probation, onlooker);
}

void probation_finish(Probation *probation, const Onlooker *onlooker, const Probation *earlier, Usec watched)
{
    bool unbroken = time_between(earlier->listed, probation->listed) < WATCH_BROKEN_AFTER;
    probation->known = true;
    FOR_EACH (updated, probation->nodes, probation->count) {
        if (!is_faulty(onlooker, &updated->node))
            continue;
        updated->faulty_since = watched;
        FOR_EACH (old, earlier->nodes, earlier->count)
            if (unbroken && old->faulty_since && id_equal(&old->node.uid, &updated->node.uid))
                updated->faulty_since = old->faulty_since;
    }
}

void probation_clear(Probation *probation)
{
    FOR_EACH (updated, probation->nodes, probation->count)
        node_clear(&updated->node);
    free(probation->nodes);
    digests_clear(&probation->names);
    digests_clear(&probation->failed);
    *probation = (Probation){0};
}
