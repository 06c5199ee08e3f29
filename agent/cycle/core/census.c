#include "cycle/core/census.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/core/limits.h"
#include "records/tools.h"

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
    /* Whoever has taken a slot during this node's install, as after a wipe, waits for it. */
    if (terms->self->record.installed)
        return;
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
    census->maintained += busy && node_is_in_maintenance(node);
    if (busy && (in_cycle ? node->record.canary : health->canary))
        tally_add(&census->canaries, node->name);
    Voucher voucher = health_voucher(health);
    if (ours && voucher_covers(&voucher, pool, node_needed_since(census->terms.self, census->now),
                               &census->terms.expected_kernel, &census->terms.expected_update)) {
        census->passed++;
        census->kernel_passed |= id_equal(&health->kernel_after, &census->terms.self->kernel);
    }
}

static void add_peer(Census *census, const Node *node, bool out, const char *title)
{
    const History *history = &node->history;
    if (node_is_in_cycle(node) || out || !node->ready || history->health.verdict == HEALTH_FAILED)
        tally_add(&census->control_plane, title);
    census->control_plane_elder |=
        node->record.phase == PHASE_DRAINING && node->record.cycle <= census->terms.self->record.cycle;

    Peer *peer = ARRAY_APPEND(census->peers, census->peer_count, (Peer){0});
    TEXT_COPY(peer->name, node->name);
    peer->rebooted_after =
        census->now < history->last_reboot + MIRROR_PODS_STALE_FOR ? history->health.cycle : 0;
}

/* The node's name with the tool that is at work on it, or empty if none is. */
static ToolText title_with_tool(const Census *census, const Node *node)
{
    ToolText on_node = tool_working_on(node), title = {0};
    const char *tool = on_node.text[0] ? on_node.text : strmap_get(census->terms.tools, node->name);
    if (tool)
        TEXT_FORMAT(title.text, "%s, by %s", node->name, tool);
    return title;
}

static void add_of_tool(Census *census, const Node *node, bool own_pool, const char *title)
{
    if (own_pool)
        tally_add(&census->tools_in_pool, title);
    if (!may_be_down_with(&census->terms.spec, zone_of(census->terms.settings, node)))
        tally_add(&census->tools_in_other_zone, title);
}

static void add_readiness(Census *census, const Node *node, bool in_cycle, bool out)
{
    if (node_is_leaving(node))
        census->leaving++;
    else if (!node->ready && !in_cycle)
        tally_add(&census->down, node->name);
    else
        census->serving += !out;
}

void census_add_serving(Census *census)
{
    census->total++;
    census->serving++;
}

void census_add(Census *census, const Node *node)
{
    census_add_of_pool(census, node,
                       !census->terms.spec.pool.text[0] || pools_select(census->terms.pools, node));
}

void census_add_of_pool(Census *census, const Node *node, bool own_pool)
{
    census->total++;
    if (streq(node->name, census->terms.self->name))
        return;

    Usec now = now_without_outages(census, node->record.cycle);
    bool in_cycle = node_is_in_cycle(node) && !cycle_record_has_expired(&node->record, now);
    bool ahead = strlist_has(&census->ahead, node->name);
    ToolText with_tool = title_with_tool(census, node);
    bool out = in_cycle || ahead || with_tool.text[0];
    const char *title = with_tool.text[0] ? with_tool.text : node->name;
    add_readiness(census, node, in_cycle || ahead, out);
    if (out || !node->ready || node->unschedulable)
        tally_add(&census->unavailable, title);
    if (node_is_control_plane(node) && node_is_control_plane(census->terms.self))
        add_peer(census, node, ahead || with_tool.text[0], title);
    if (with_tool.text[0] && !in_cycle && !ahead)
        add_of_tool(census, node, own_pool, title);

    Owner owner = releases_owner(census->terms.releases, node->record.lock);
    if (owner == OWNER_OTHER)
        return;
    if (owner == OWNER_UNKNOWN)
        str_replace(&census->unknown_lock, node->record.lock);
    add_to_pool(census, node, in_cycle);
    if (in_cycle && !may_be_down_with(&census->terms.spec, zone_of(census->terms.settings, node)))
        tally_add(&census->other_zone, node->name);
    if (node_is_overdue(node, now) && !node_is_leaving(node) &&
        !is_before(census->started, census->terms.outages->settled)) {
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

bool census_has_room_beside_tools(const Census *census, char cause[MESSAGE_SIZE])
{
    const Tally *in_pool = &census->tools_in_pool;
    int limit = census->terms.spec.limit;
    if (in_pool->count > 0 && in_pool->count + census->in_cycle.count >= limit)
        text_format(cause, MESSAGE_SIZE,
                    "--concurrency allows %d, and other tools have taken these nodes out: %s", limit,
                    in_pool->names);
    else if (census->tools_in_other_zone.count > 0)
        text_format(cause, MESSAGE_SIZE, "other tools have taken out nodes with another %s: %s",
                    census->terms.settings->topology_key, census->tools_in_other_zone.names);
    else
        return true;
    return false;
}

/* A node that is not Ready takes nothing away by going. */
static bool keeps_half_ready(const Census *census, char cause[MESSAGE_SIZE])
{
    int size = census->total - census->leaving;
    if (!census->terms.all_nodes || census->total > FEW_NODES || census->down.count == 0 ||
        !census->terms.self->ready || 2 * census->serving >= size)
        return true;
    text_format(cause, MESSAGE_SIZE,
                "only %d of %d nodes would stay Ready, because these are down: %s; --max-unavailable sets "
                "another limit",
                census->serving, size, census->down.names);
    return false;
}

bool census_spares_one_more(const Census *census, char cause[MESSAGE_SIZE])
{
    Share share = census->terms.settings->max_unavailable;
    int limit = share_of(share, census->total);
    if (share.amount == 0)
        return keeps_half_ready(census, cause);
    if (census->unavailable.count < limit)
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
