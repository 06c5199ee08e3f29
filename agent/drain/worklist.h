/* Which pods a drain removes, and how far it has got. No I/O. It skips what `kubectl drain --force
 * --ignore-daemonsets --delete-emptydir-data` skips. */
#pragma once

#include "cycle/core/clock.h"
#include "drain/cluster.h"
#include "drain/limits.h"
#include "drain/namespace.h"
#include "kube/constraints.h"
#include "options/settings.h"

typedef enum PodState {
    POD_UNSURE, /* It stays if its DaemonSet exists. */
    POD_DUE,
    POD_EVICTED,
    POD_STAYS,
} PodState;

/* Why a pod is not evicted now. The later, the more worth telling. */
typedef enum Wait {
    WAIT_NONE,
    WAIT_FOR_OTHERS, /* No pod moves, because of another. */
    WAIT_FOR_TURN,   /* Others on this node go first. */
    WAIT_FOR_SURVEY,
    WAIT_FOR_REPLICA,
    WAIT_FOR_SURGE,
    WAIT_FOR_BUDGET,
    WAIT_FOR_JOB,    /* It is one. */
    WAIT_IN_VAIN,    /* Its budget is impossible. */
    WAIT_FOR_REPAIR, /* Its workload needs it, since another replica has had its time and is not Ready. */
} Wait;

/* In the order in which they go. */
typedef enum Group {
    GROUP_REPLACED_FIRST, /* Another pod may have to wait for its replacement, which gets room first. */
    GROUP_REPLICATED,
    GROUP_DOWNTIME, /* Or loss. It goes once nothing is left that could hang. */
    GROUP_WEBHOOK,  /* The replacements of the others may need it. */
    GROUP_COUNT,
} Group;

/* A pod on the node. */
typedef struct Resident {
    char *namespace, *name, *daemonset;
    Id uid;
    char *version; /* Only of a pod that is not Ready. */
    StrMap labels;
    char *finalizers; /* Those of a pod that is terminating, or NULL. */
    bool ready, running, finished;
    bool of_tool; /* It is another tool's, which works on the node through it. */
    bool job;     /* It matches --drain-wait-selector. */
    bool has_controller, has_operator;
    bool can_surge; /* As far as its own spec goes. */
    StrList claims;
    Start start;
    Usec deletion_time; /* The cluster's. */

    /* NULL for a pod that nothing protects. */
    Namespace *home;
    unsigned arrival;   /* Its number there. */
    unsigned number;    /* And in the worklist. */
    Workload *workload; /* NULL too for a pod that runs to its end. No replica makes up for its work. */
    struct Resident *next_of_workload;
    Budget *budgets[2];

    /* Where its replacement can run. */
    Constraints constraints;
    Resources requests;
    bool pinned; /* By its constraints or by a volume. */
    bool has_other_node, has_surge_node;
    bool has_place; /* INQUIRY_PLACE has just said so. */

    PodState state;
    Wait wait;
    Group group;
    Stopwatch spared;
    bool was_broken;                /* Before the rollout, and it still is. */
    bool late;                      /* It came after the first list. */
    bool in_flight;                 /* A request about it is. */
    bool recounted;                 /* Its budget has changed meanwhile. */
    unsigned listed_in, changed_in; /* The latest list when it was last seen, and when it last changed. */
    Usec retry_at, evicted_at, ask_operator_at;
    int refusals;
    char *refusal;
} Resident;

/* An owner whose pods have come since the first list. */
typedef struct LateOwner {
    char *key;
    int arrivals;
    Usec first_at;
} LateOwner;

typedef struct Worklist {
    const Settings *settings;
    Id own_pod_uid;
    Selector drained, *waited_for; /* --drain-pod-selector, and each --drain-wait-selector. */
    DrainTerms terms;

    Resident *pods;
    size_t count;
    StrMap daemonsets; /* From "namespace/name" to "exists" or NULL. */
    LateOwner *late_owners;
    size_t late_owner_count;
    Namespace **namespaces;
    size_t namespace_count;
    unsigned arrivals; /* Of pods with a namespace here. */
    Cluster cluster;
    Digest broken[BROKEN_REPLICAS_MAX]; /* Those on this node. The rest is 0. */

    unsigned list_number;
    bool listed, listing;
    int progress;
    Wait stopped; /* Why no pod moves, or WAIT_NONE. */
    Id culprit;   /* The pod that the report names, for as long as it holds the drain up. */
} Worklist;

Worklist worklist_new(const Settings *settings, const char *own_pod_uid);
void worklist_clear(Worklist *worklist);
/* Takes what `terms` owns. Returns whether that is worth a new look. */
bool worklist_set_terms(Worklist *worklist, DrainTerms *terms);
/* The replicas of a node that is back count again, but not those that were seen before it went. */
void worklist_outdate(Worklist *worklist);
void worklist_note_broken(Worklist *worklist, Digest replica);

/* Pods that are not seen between these two are gone. */
void worklist_begin_list(Worklist *worklist);
void worklist_end_list(Worklist *worklist);
/* False past WORKLIST_PODS_MAX. */
[[nodiscard]] bool worklist_saw_pod(Worklist *worklist, const Pod *pod, Usec now);
/* The same, for a change that the watch tells of. */
[[nodiscard]] bool worklist_pod_changed(Worklist *worklist, const Pod *pod, Usec now);
void worklist_pod_gone(Worklist *worklist, const char *uid);
Resident *worklist_find(const Worklist *worklist, const char *uid);
Namespace *worklist_find_namespace(const Worklist *worklist, const char *name);

void worklist_saw_daemonset(Worklist *worklist, const Resident *resident, bool exists);
void worklist_evicted(Worklist *worklist, Resident *resident, Usec now);
void worklist_refused(Resident *resident, const char *cause, Usec retry_at);

/* When --skip-wait-for-delete-timeout gives up on it, in cluster time. */
Usec worklist_given_up_at(const Worklist *worklist, const Resident *resident);
/* Whether every pod's fate is known. */
bool worklist_is_sure(const Worklist *worklist);

/* Whether a pod on this node, other than `except`, has the volume of one of the claims, and no other node can
 * attach it meanwhile. */
bool worklist_holds_volume_of(const Worklist *worklist, const char *namespace, const StrList *claims,
                              const Resident *except);

static inline const char *worklist_hostname(const Worklist *worklist)
{
    return strmap_get(&worklist->terms.labels, KEY_HOSTNAME);
}

/* Whether the reboot follows the drain's timeout, whatever is left. */
static inline bool worklist_is_forced(const Worklist *worklist)
{
    return worklist->settings->force_reboot && worklist->settings->drain_timeout > 0;
}

/* As last judged. */
bool resident_is_in_the_way(const Worklist *worklist, const Resident *resident, Usec cluster_now);
/* Its grace period is over, and it is still there. */
bool resident_is_stuck(const Resident *resident, Usec cluster_now);
bool resident_is_pinned(const Resident *resident);
/* An autoscaler may add one, or the Nodes have not been listed for this pod. */
bool resident_may_find_a_node(const Worklist *worklist, const Resident *resident);
/* False only where it is certain that no other node can have its replacement. */
bool resident_can_move(const Worklist *worklist, const Resident *resident);
bool resident_has_managed_budget(const Resident *resident);
/* Why what it waits to know cannot be found out, or NULL. */
const char *resident_survey_problem(const Worklist *worklist, const Resident *resident);
