#include "drain/outlook.h"

#include "base/text.h"
#include "cycle/core/limits.h"

typedef struct Look {
    Worklist *worklist;
    Namespace *home;
    Workload *workload;
    Usec now, timeout, *changes_at;
    int live, pinned;
    int first_hopeless; /* The lowest ordinal of a member that is not going to be Ready. */
} Look;

Usec replica_timeout(const Settings *settings)
{
    return settings->replica_ready_timeout > 0 ? settings->replica_ready_timeout : SURGE_TIMEOUT;
}

/* Ignore a timestamp in the future. */
static Usec unready_since(Start start, Usec now)
{
    return start.unready_since <= now + CLOCK_TOLERANCE ? start.unready_since : start.created;
}

/* Whether a cycle has made the pod, or it broke during one. */
static bool is_the_rollouts_doing(const Worklist *worklist, Start start, Digest digest, Usec now)
{
    const Cluster *cluster = &worklist->cluster;
    return !cluster_replaces_broken(cluster, digest, start.created) &&
           (cluster_had_a_cycle_at(cluster, start.created) ||
            cluster_had_a_cycle_at(cluster, unready_since(start, now)));
}

bool outlook_pod_looks_broken(const Worklist *worklist, const Resident *resident, Usec now)
{
    return resident->start.failing ||
           now >= drain_timeout_end(&worklist->terms, unready_since(resident->start, now),
                                    replica_timeout(worklist->settings));
}

bool outlook_pod_was_broken(const Worklist *worklist, const Resident *resident, Usec now)
{
    return outlook_pod_looks_broken(worklist, resident, now) &&
           !is_the_rollouts_doing(worklist, resident->start,
                                  workload_digest(resident->workload, resident->namespace, resident->name),
                                  now);
}

/* A watch may be behind, so a list from after the end has the last word. */
static bool has_time(const Look *look, Usec since)
{
    Usec end = drain_timeout_end(&look->worklist->terms, since, look->timeout);
    if (look->now < end)
        *look->changes_at = usec_min(*look->changes_at, end);
    else if (look->home->listed_at < end)
        look->home->outdated = true;
    return look->home->listed_at < end;
}

PRINTF(2) static Prospect stuck(const Look *look, const char *format, ...)
{
    char line[400];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    str_replace(&look->workload->why_stuck, line);
    return look->worklist->settings->force_reboot ? PROSPECT_NONE : PROSPECT_STUCK;
}

static void await_holder(const Look *look, Holder *holder)
{
    holder->matters = look->worklist->cluster.wanted[INQUIRY_HOLDERS] = true;
}

static Prospect on_node_ahead(const Look *look, const Replica *replica, Holder *holder)
{
    await_holder(look, holder);
    return has_time(look, look->workload->followed_since + NODE_AHEAD_WAITED_FOR)
               ? PROSPECT_COMING
               : stuck(look, "its pod %s is on the node %s, whose cycle has not ended", replica->name,
                       replica->node);
}

/* A node that comes back may make room, so the replica's time begins only then. Two nodes may each need the
 * other back. The later one then yields. */
static Prospect without_place(const Look *look, const Replica *replica)
{
    Workload *workload = look->workload;
    Cluster *cluster = &look->worklist->cluster;
    Usec since = usec_max(replica->start.created, workload->followed_since);
    FOR_EACH (holder, cluster->holders, cluster->holder_count) {
        if (holder->back || holder->slot.created > since + look->timeout)
            continue;
        await_holder(look, holder);
        workload->room_awaited_at = look->now;
        bool yields = holder->slot.ahead && holder->draining && holder->seen_at >= since + look->timeout;
        return has_time(look, since + (yields ? 0 : ROOM_WAITED_FOR))
                   ? PROSPECT_COMING
                   : stuck(look, "its pod %s has no place while the node %s is in a cycle too", replica->name,
                           holder->slot.node);
    }
    return has_time(look, usec_max(since, workload->room_awaited_at)) ? PROSPECT_COMING : PROSPECT_NONE;
}

static bool is_pinned_here(const Look *look, const Replica *replica)
{
    return replica->pinned ||
           claims_are_among(&look->worklist->cluster.local_claims, look->home->name, &replica->claims);
}

static Prospect prospect_of(const Look *look, const Replica *replica)
{
    Holder *ahead = replica->node ? cluster_find_ahead(&look->worklist->cluster, replica->node) : NULL;
    if (replica->ready)
        return ahead ? on_node_ahead(look, replica, ahead) : PROSPECT_READY;
    if (!replica->node && (look->workload->has_no_other_node || is_pinned_here(look, replica)))
        return PROSPECT_NONE;
    if (worklist_holds_volume_of(look->worklist, look->home->name, &replica->claims, NULL))
        return PROSPECT_NONE;

    /* A member is made anew only once the old pod has gone. */
    Usec deleted = replica->deletion_time;
    Start start = deleted ? (Start){false, deleted, deleted} : replica->start;
    Usec since = unready_since(start, look->now);
    Digest digest = workload_digest(look->workload, look->home->name, replica->name);
    if (!is_the_rollouts_doing(look->worklist, start, digest, look->now))
        return !start.failing && has_time(look, since) ? PROSPECT_COMING : PROSPECT_NONE;
    if (ahead)
        return on_node_ahead(look, replica, ahead);
    if (!replica->node)
        return without_place(look, replica);
    return has_time(look, since)
               ? PROSPECT_COMING
               : stuck(look, "its pod %s on the node %s has not %s within %s", replica->name, replica->node,
                       deleted ? "stopped" : "become Ready", duration_text(look->timeout).text);
}

static int ordinal_of(const char *name)
{
    const char *dash = strrchr(name, '-');
    return dash ? (int)(strtol(dash + 1, NULL, 10) & INT32_MAX) : 0;
}

static void note_hopeless(Look *look, const char *name)
{
    look->first_hopeless = (int)usec_min(look->first_hopeless, ordinal_of(name));
}

/* Some operators too make a pod anew only once the old one has gone. */
static void note_leaving(const Look *look, Usec deletion_time)
{
    Workload *workload = look->workload;
    if (workload->kind == WORKLOAD_OTHER)
        workload->missing_since = usec_max(workload->missing_since, deletion_time);
}

static void count_replicas(Look *look)
{
    Workload *workload = look->workload;
    FOR_EACH (replica, workload->replicas, workload->count) {
        if (replica->deletion_time && workload->kind != WORKLOAD_STATEFULSET) {
            note_leaving(look, replica->deletion_time);
            continue;
        }
        Prospect prospect = prospect_of(look, replica);
        workload->outlook.elsewhere[prospect]++;
        look->live++;
        look->pinned += !replica->node && is_pinned_here(look, replica);
        if (prospect == PROSPECT_NONE)
            note_hopeless(look, replica->name);
    }
}

/* Returns whether the pod is still one of the workload's. */
static bool count_own_pod(Look *look, const Resident *own)
{
    Outlook *outlook = &look->workload->outlook;
    bool can_move =
        resident_can_move(look->worklist, own) && resident_is_in_the_way(look->worklist, own, look->now);
    bool leaves =
        own->state == POD_EVICTED || own->deletion_time || (own->in_flight && own->wait != WAIT_FOR_SURGE);
    if (leaves && look->workload->kind != WORKLOAD_STATEFULSET) {
        note_leaving(look, own->deletion_time);
        return false;
    }
    if (own->ready && !leaves) {
        outlook->refused += own->refusals > 0;
        outlook->untouched += own->refusals == 0;
        outlook->movable += own->refusals == 0 && can_move;
    } else if (can_move &&
               !(leaves ? own->was_broken : outlook_pod_was_broken(look->worklist, own, look->now))) {
        outlook->moving++;
    } else {
        note_hopeless(look, own->name);
    }
    return true;
}

/* Whether all members up to a hopeless one exist, so that an ordered StatefulSet makes no more. */
static bool is_blocked_by_order(const Look *look)
{
    const Workload *workload = look->workload;
    int before = 0;
    if (!workload->spec.ordered || look->first_hopeless == INT32_MAX)
        return false;
    FOR_EACH (replica, workload->replicas, workload->count)
        before += ordinal_of(replica->name) < look->first_hopeless;
    for (const Resident *own = workload->own; own; own = own->next_of_workload)
        before += ordinal_of(own->name) < look->first_hopeless;
    return before >= look->first_hopeless - workload->spec.first_ordinal;
}

static Prospect prospect_of_missing(const Look *look)
{
    const Workload *workload = look->workload;
    Usec refused_since = workload->spec.cannot_create_since;
    if (workload->has_no_other_node || is_blocked_by_order(look) ||
        (refused_since && !cluster_had_a_cycle_at(&look->worklist->cluster, refused_since)))
        return PROSPECT_NONE;
    return has_time(look, workload->missing_since) ? PROSPECT_COMING
           : refused_since                         ? stuck(look, "its controller cannot create a pod")
                                                   : PROSPECT_NONE;
}

void outlook_update(Worklist *worklist, const Resident *resident, bool surge, Usec now, Usec *changes_at)
{
    Workload *workload = resident->workload;
    Look look = {worklist,
                 resident->home,
                 workload,
                 now,
                 replica_timeout(worklist->settings),
                 changes_at,
                 .first_hopeless = INT32_MAX};
    workload->outlook = (Outlook){.known = true};
    workload->followed_since = workload->followed_since ? workload->followed_since : now;
    for (const Resident *own = workload->own; own; own = own->next_of_workload) {
        workload->has_no_other_node |= !resident_is_pinned(own) && !resident_can_move(worklist, own);
        if (count_own_pod(&look, own)) {
            look.live++;
            look.pinned += resident_is_pinned(own);
        }
    }
    workload->most_seen = (int)usec_max(workload->most_seen, look.live + (Usec)workload->count);
    count_replicas(&look);

    /* A pinned pod that has gone cannot come back before this node does. */
    workload->most_pinned = (int)usec_max(workload->most_pinned, look.pinned);
    int wanted = (int)usec_min(workload_size(workload) + surge, MEMBERS_KEPT);
    int missing = wanted - look.live - (workload->most_pinned - look.pinned);
    if (missing > workload->missing)
        workload->missing_since = usec_max(workload->missing_since, now);
    workload->missing = (int)usec_max(missing, 0);
    if (missing > 0)
        workload->outlook.elsewhere[prospect_of_missing(&look)] += missing;
}

bool outlook_is_plain(const Workload *workload)
{
    const int *elsewhere = workload->outlook.elsewhere;
    return !workload->own->next_of_workload &&
           elsewhere[PROSPECT_COMING] + elsewhere[PROSPECT_STUCK] + elsewhere[PROSPECT_NONE] == 0;
}
