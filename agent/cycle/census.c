#include "cycle/census.h"

#include <limits.h>

#include "base/text.h"

#define FAILED_NODES_KEPT 1000

const char *zone_of(const Settings *settings, const Node *node)
{
    return settings->topology_key ? strmap_get(&node->labels, settings->topology_key) : NULL;
}

bool may_be_down_with(const Settings *settings, const Node *node, const char *other_zone)
{
    return !settings->topology_key || (!is_empty(other_zone) && streq(zone_of(settings, node), other_zone));
}

static void tally_add(Tally *tally, const char *name)
{
    tally->count++;
    TEXT_LIST_ADD(tally->names, name);
}

void census_start(Census *census, const Settings *settings, const Node *self, const Lock *lock, Instant now)
{
    census_clear(census);
    *census = (Census){.taken_at = now.local, .settings = settings, .self = self, .now = now.cluster};
    FOR_EACH (slot, lock->slots, lock->count) {
        if (streq(slot->node, self->name))
            break;
        if (!strlist_has(&census->ahead, slot->node)) {
            strlist_add(&census->ahead, slot->node);
            tally_add(&census->in_cycle, slot->node);
        }
    }
}

void census_add(Census *census, const Node *node)
{
    census->total++;
    if (streq(node->name, census->self->name))
        return;

    bool written_off = mark_has_expired(&node->mark, census->now);
    bool marked = node_is_marked(node) && !written_off;
    bool ahead = strlist_has(&census->ahead, node->name);

    if (marked && !ahead)
        tally_add(&census->in_cycle, node->name);
    if (marked && !may_be_down_with(census->settings, census->self, zone_of(census->settings, node)))
        tally_add(&census->other_zone, node->name);
    if (marked || ahead || !node->ready || node->unschedulable)
        tally_add(&census->unavailable, node->name);
    if (node_is_control_plane(node) && (node_is_marked(node) || ahead || !node->ready))
        tally_add(&census->control_plane, node->name);
    if (written_off && node->mark.phase == PHASE_REBOOTING && !node_has(node, KEY_EXCUSED) &&
        census->failed.count < FAILED_NODES_KEPT)
        strmap_set(&census->failed, node->uid.text, node->name);
}

int census_unavailable_limit(const Census *census)
{
    Share share = census->settings->max_unavailable;
    if (share.amount == 0)
        return INT_MAX;
    /* Rounded down for safety, but a small cluster must still be able to reboot. */
    int limit = share.percent ? census->total * share.amount / 100 : share.amount;
    return limit > 1 ? limit : 1;
}

void census_clear(Census *census)
{
    strmap_clear(&census->failed);
    strlist_clear(&census->ahead);
    *census = (Census){0};
}
