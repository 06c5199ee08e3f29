/* Counting the other nodes, one at a time, so that memory does not grow with the fleet. */
#pragma once

#include "cycle/core/outages.h"
#include "cycle/core/pools.h"
#include "cycle/core/releases.h"
#include "options/settings.h"
#include "queue/order.h"

/* Some nodes: how many, and the first few by name. */
typedef struct Tally {
    int count;
    char names[400];
} Tally;

/* Another node of the control plane. */
typedef struct Peer {
    char name[256];
    Usec rebooted_after; /* The start of its cycle, if that has only just ended in a reboot. */
} Peer;

/* Who counts. It borrows what it points to. */
typedef struct CensusTerms {
    const Settings *settings;
    const Releases *releases;
    const Node *self;
    const Pools *pools;
    const Outages *outages;
    SlotSpec spec;
    Id expected_kernel, expected_update;
    const StrMap *tools; /* As in Sighting. */
    bool all_nodes;      /* Every Node is counted, and not only those in a cycle. */
} CensusTerms;

typedef struct Census {
    bool complete;
    LocalTime started, ended;

    /* Under this release's lock. */
    Tally in_cycle;     /* Of the pool, and with a cycle record or ahead of this node in the lock. */
    Tally committed;    /* Of those, the ones that are past their commit. */
    int maintained;     /* And those that are in maintenance. */
    Tally canaries;     /* Of the pool, and with no verdict yet. */
    int passed;         /* Of the pool, since this node began to need its reboot. */
    bool kernel_passed; /* One of those has booted the kernel that this node runs. */
    Tally other_zone;   /* With a cycle record, and in another failure domain. */
    Failures failed;    /* Committed, and past their TTL. */
    char *unknown_lock; /* One that a record names and that has yet to be looked for. It counts as ours. */

    /* Taken out by other tools, which the names include. */
    Tally tools_in_pool, tools_in_other_zone;

    /* In the whole cluster. A node is out if it is in a cycle, or another tool is at work on it. */
    int total;
    int leaving, serving; /* The second are Ready, and neither out nor leaving. */
    Tally down;           /* Not Ready, and neither in a cycle nor leaving. */
    Tally unavailable;    /* Out, not Ready or cordoned. */
    Tally control_plane;  /* Of the control plane, and out, not Ready or unhealthy. */
    Peer *peers;
    size_t peer_count;
    bool control_plane_elder; /* One of those began its cycle before this node did, and has yet to commit. */

    CensusTerms terms;
    StrList ahead, ahead_in_pool;
    Usec now;
} Census;

/* `lock` must have been read before the first Node is: the other way round, a node could slip between them.
 */
void census_start(Census *census, const CensusTerms *terms, const Lock *lock, Instant now);
void census_add(Census *census, const Node *node);
/* The same, for a caller that knows the node's pool. */
void census_add_of_pool(Census *census, const Node *node, bool own_pool);
/* Quicker, for a node that is Ready and healthy, and that nobody has cordoned or is at work on. */
void census_add_serving(Census *census);
void census_clear(Census *census);

/* The gates that go by the other nodes. `rota plan` uses them too. */

/* Whether the nodes that are overdue halt the rollout, together with those that `lock` counts as failed. */
bool census_halts(const Census *census, const Lock *lock);
/* Whether the other Nodes of the control plane allow this one to go. If not, `cause` says so. */
bool census_spares_control_plane(const Census *census, char cause[MESSAGE_SIZE]);
/* Whether the nodes that other tools have taken out leave room for this one, under the concurrency and in its
 * zone. If not, `cause` says so. */
bool census_has_room_beside_tools(const Census *census, char cause[MESSAGE_SIZE]);
/* Whether --max-unavailable leaves room for this node, or without it, whether a small cluster can do without
 * it while another is down. If not, `cause` says so. */
bool census_spares_one_more(const Census *census, char cause[MESSAGE_SIZE]);

/* NULL without --topology-key, or if the node lacks that label. */
const char *zone_of(const Settings *settings, const Node *node);
