#include "cycle/core/census.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/core/limits.h"

const char *zone_of(const Settings *settings, const Node *node)
{
    return settings->topology_key ? strmap_get(&node->labels, settings->topology_key) : NULL;
}

static void tally_add(Tally *tally, const char *name)
{
    tally->count++;
    TEXT_LIST_ADD(tally->names, name);
}

static bool counts_in_pool(const Census *census, const Id *recorded, const Node *node)
{
    return pools_count_in_own(census->terms.pools, &census->terms.spec.pool, recorded, node);
}

/* The time, for a timeout that began at `since`. */
static Usec now_without_outages(const Census *census, Usec since)
{
    Instant now = {census->started.since_start, census->now};
    return census->now - outages_since_cluster_time(census->terms.outages, now, since);
}

void census_start(Census *census, const CensusTerms *terms, const Lock *lock, Instant now)
{
    census_clear(census);
    *census = (Census){.started = {now.local}, .terms = *terms, .now = now.cluster};
    FOR_EACH (slot, lock->slots, lock->count) {
        if (streq(slot->node, terms->self->name))
            break;
        strlist_add(&census->ahead, slot->node);
        if (counts_in_pool(census, &slot->pool, NULL) && !strlist_has(&census->ahead_in_pool, slot->node)) {
            strlist_add(&census->ahead_in_pool, slot->node);
            tally_add(&census->in_cycle, slot->node);
        }
    }
}

/* For a node that has lost its slot in a wipe. The limit is for one whose agent is gone. */
static bool awaits_verdict(const Census *census, const History *history)
{
    const Settings *settings = census->terms.settings;
    return settings->canary_soak > 0 && history->health.verdict == HEALTH_PENDING &&
           now_without_outages(census, history->restored) <
               usec_max(history->restored, history->health.last_crash) + settings->canary_soak +
                   2 * settings->daemonset_ready_timeout;
}

static void add_to_pool(Census *census, const Node *node, bool in_cycle)
{
    const Health *health = &node->history.health;
    const Id *pool = &census->terms.spec.pool;
    bool ours = streq(node->history.lock, census->terms.releases->own_lock);
    bool busy = in_cycle ? counts_in_pool(census, &node->record.pool, node)
                         : ours && awaits_verdict(census, &node->history) &&
                               counts_in_pool(census, &health->pool, node);
    if (busy && !strlist_has(&census->ahead_in_pool, node->name))
        tally_add(&census->in_cycle, node->name);
    if (busy && in_cycle && cycle_record_is_committed(&node->record))
        tally_add(&census->committed, node->name);
    if (busy && (in_cycle ? node->record.canary : health->canary))
        tally_add(&census->canaries, node->name);
    Voucher voucher = health_voucher(health);
    if (ours && voucher_covers(&voucher, pool, node_needed_since(census->terms.self, census->now),
                               &census->terms.expected_kernel)) {
        census->passed++;
        census->kernel_passed |= id_equal(&health->kernel_after, &census->terms.self->kernel);
    }
}

static void add_peer(Census *census, const Node *node, bool ahead)
{
    const History *history = &node->history;
    if (node_is_in_cycle(node) || ahead || !node->ready || history->health.verdict == HEALTH_FAILED)
        tally_add(&census->control_plane, node->name);
    census->control_plane_elder |=
        node->record.phase == PHASE_DRAINING && node->record.cycle <= census->terms.self->record.cycle;

    Peer *peer = ARRAY_APPEND(census->peers, census->peer_count, (Peer){0});
    TEXT_COPY(peer->name, node->name);
    peer->rebooted_after =
        census->now < history->last_reboot + MIRROR_PODS_STALE_FOR ? history->health.cycle : 0;
}

void census_add(Census *census, const Node *node)
{
    census->total++;
    if (streq(node->name, census->terms.self->name))
        return;

    Usec now = now_without_outages(census, node->record.cycle);
    bool in_cycle = node_is_in_cycle(node) && !cycle_record_has_expired(&node->record, now);
    bool ahead = strlist_has(&census->ahead, node->name);
    if (in_cycle || ahead || !node->ready || node->unschedulable)
        tally_add(&census->unavailable, node->name);
    if (node_is_control_plane(node) && node_is_control_plane(census->terms.self))
        add_peer(census, node, ahead);

    Owner owner = releases_owner(census->terms.releases, node->record.lock);
    if (owner == OWNER_OTHER)
        return;
    if (owner == OWNER_UNKNOWN)
        str_replace(&census->unknown_lock, node->record.lock);
    add_to_pool(census, node, in_cycle);
    if (in_cycle && !may_be_down_with(&census->terms.spec, zone_of(census->terms.settings, node)))
        tally_add(&census->other_zone, node->name);
    if (node_is_overdue(node, now) && !is_before(census->started, census->terms.outages->settled)) {
        Failure failure = failure_of(node, node->record.cycle);
        failures_put(&census->failed, &failure);
    }
}

bool census_halts(const Census *census, const Lock *lock)
{
    CLEAR(failures_clear) Failures failed = failures_copy(&lock->failed);
    bool canary = false;
    FOR_EACH (failure, census->failed.items, census->failed.count) {
        canary |= failure->canary && !failures_find(&failed, &failure->uid);
        failures_put(&failed, failure);
    }
    return canary || failed.count > (size_t)census->terms.settings->max_failed_nodes;
}

bool census_spares_control_plane(const Census *census, char cause[MESSAGE_SIZE])
{
    if (census->control_plane.count == 0)
        return true;
    text_format(cause, MESSAGE_SIZE,
                "other control-plane nodes are not Ready, are Unhealthy or are in a cycle: %s",
                census->control_plane.names);
    return false;
}

bool census_spares_one_more(const Census *census, char cause[MESSAGE_SIZE])
{
    Share share = census->terms.settings->max_unavailable;
    int limit = share_of(share, census->total);
    if (share.amount == 0 || census->unavailable.count < limit)
        return true;
    text_format(cause, MESSAGE_SIZE,
                "--max-unavailable allows %d, and these nodes are not Ready, cordoned or in a cycle: %s",
                limit, census->unavailable.names);
    return false;
}

void census_clear(Census *census)
{
    failures_clear(&census->failed);
    free(census->peers);
    strlist_clear(&census->ahead);
    strlist_clear(&census->ahead_in_pool);
    free(census->unknown_lock);
    *census = (Census){0};
}
