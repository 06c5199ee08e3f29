#include "cycle/census.h"

#include "base/text.h"
#include "cycle/limits.h"

const char *zone_of(const Settings *settings, const Node *node)
{
    return settings->topology_key ? strmap_get(&node->labels, settings->topology_key) : NULL;
}

bool may_be_down_with(const Settings *settings, const Node *node, const char *other_zone)
{
    return !settings->topology_key || (!is_empty(other_zone) && streq(zone_of(settings, node), other_zone));
}

bool lock_has_room(const Settings *settings, const Lock *lock, const Node *node)
{
    if (lock->count >= (size_t)settings->concurrency)
        return false;
    FOR_EACH (slot, lock->slots, lock->count)
        if (!may_be_down_with(settings, node, slot->zone))
            return false;
    return true;
}

static void tally_add(Tally *tally, const char *name)
{
    tally->count++;
    TEXT_LIST_ADD(tally->names, name);
}

void census_start(Census *census, const Settings *settings, const Releases *releases, const Node *self,
                  const Lock *lock, Instant now)
{
    census_clear(census);
    *census = (Census){
        .started = {now.local}, .settings = settings, .releases = releases, .self = self, .now = now.cluster};
    FOR_EACH (slot, lock->slots, lock->count) {
        if (streq(slot->node, self->name))
            break;
        if (!strlist_has(&census->ahead, slot->node)) {
            strlist_add(&census->ahead, slot->node);
            tally_add(&census->in_cycle, slot->node);
        }
    }
}

static void add_peer(Census *census, const Node *node, bool ahead)
{
    const History *history = &node->history;
    if (node_is_in_cycle(node) || ahead || !node->ready || history->health.verdict == HEALTH_FAILED)
        tally_add(&census->control_plane, node->name);
    census->control_plane_elder |=
        node->record.phase == PHASE_DRAINING && node->record.cycle <= census->self->record.cycle;

    census->peers = xreallocarray(census->peers, census->peer_count + 1, sizeof(*census->peers));
    Peer *peer = &census->peers[census->peer_count++];
    TEXT_COPY(peer->name, node->name);
    peer->rebooted_after =
        census->now < history->last_reboot + MIRROR_PODS_STALE_FOR ? history->health.cycle : 0;
}

void census_add(Census *census, const Node *node)
{
    census->total++;
    if (streq(node->name, census->self->name))
        return;

    bool in_cycle = node_is_in_cycle(node) && !cycle_record_has_expired(&node->record, census->now);
    bool ahead = strlist_has(&census->ahead, node->name);
    if (in_cycle || ahead || !node->ready || node->unschedulable)
        tally_add(&census->unavailable, node->name);
    if (node_is_control_plane(node) && node_is_control_plane(census->self))
        add_peer(census, node, ahead);

    Owner owner = releases_owner(census->releases, node->record.lock);
    if (owner == OWNER_OTHER)
        return;
    if (owner == OWNER_UNKNOWN)
        str_replace(&census->unknown_lock, node->record.lock);
    if (in_cycle && !ahead)
        tally_add(&census->in_cycle, node->name);
    if (in_cycle && !may_be_down_with(census->settings, census->self, zone_of(census->settings, node)))
        tally_add(&census->other_zone, node->name);
    if (node_is_overdue(node, census->now)) {
        Failure failure = failure_of(node, node->record.cycle);
        failures_put(&census->failed, &failure);
    }
}

bool census_spares_one_more(const Census *census, char cause[MESSAGE_SIZE])
{
    Share share = census->settings->max_unavailable;
    /* Rounded down for safety, but a small cluster must still be able to reboot. */
    int limit = share.percent ? census->total * share.amount / 100 : share.amount;
    limit = limit > 1 ? limit : 1;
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
    free(census->unknown_lock);
    *census = (Census){0};
}
