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

typedef struct PlannedPod {
    char *namespace, *name, *daemonset;
    Id uid;
    char *version; /* Only of a pod that is not Ready. */
    StrMap labels;
    char *finalizers; /* Those of a pod that is terminating, or NULL. */
    bool ready, running, finished;
    bool job; /* It matches --drain-wait-selector. */
    bool has_controller, has_operator;
    bool can_surge; /* As far as its own spec goes. */
    StrList claims;
    Start start;
    Usec deletion_time; /* The cluster's. */

    /* NULL for a pod that nothing protects. */
    Namespace *home;
    unsigned arrival;   /* Its number there. */
    unsigned number;    /* And in the plan. */
    Workload *workload; /* NULL too for a pod that runs to its end. No replica makes up for its work. */
    struct PlannedPod *next_of_workload;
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
    bool was_broken; /* Before the rollout, and it still is. */
    bool late;       /* It came after the first list. */
    bool in_flight;  /* A request about it is. */
    bool recounted;  /* Its budget has changed meanwhile. */
    unsigned listed_in;
    Usec retry_at, evicted_at, ask_operator_at;
    int refusals;
    char *refusal;
} PlannedPod;

/* An owner whose pods have come since the first list. */
typedef struct LateOwner {
    char *key;
    int arrivals;
    Usec first_at;
} LateOwner;

typedef struct DrainPlan {
    const Settings *settings;
    Id own_pod_uid;
    Selector drained, *waited_for; /* --drain-pod-selector, and each --drain-wait-selector. */
    DrainTerms terms;

    PlannedPod *pods;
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
} DrainPlan;

DrainPlan plan_new(const Settings *settings, const char *own_pod_uid);
void plan_clear(DrainPlan *plan);
/* Takes what `terms` owns. Returns whether that is worth a new look. */
bool plan_set_terms(DrainPlan *plan, DrainTerms *terms);
/* The replicas of a node that is back count again, but not those that were seen before it went. */
void plan_outdate(DrainPlan *plan);
void plan_note_broken(DrainPlan *plan, Digest replica);

/* Pods that are not seen between these two are gone. */
void plan_begin_list(DrainPlan *plan);
void plan_end_list(DrainPlan *plan);
/* False past PLAN_PODS_MAX. */
[[nodiscard]] bool plan_saw_pod(DrainPlan *plan, const Pod *pod, Usec now);
void plan_pod_gone(DrainPlan *plan, const char *uid);
PlannedPod *plan_find(const DrainPlan *plan, const char *uid);
Namespace *plan_find_namespace(const DrainPlan *plan, const char *name);

void plan_saw_daemonset(DrainPlan *plan, const PlannedPod *planned, bool exists);
void plan_evicted(DrainPlan *plan, PlannedPod *planned, Usec now);
void plan_refused(PlannedPod *planned, const char *cause, Usec retry_at);

/* When --skip-wait-for-delete-timeout gives up on it, in cluster time. */
Usec plan_given_up_at(const DrainPlan *plan, const PlannedPod *planned);
/* Whether every pod's fate is known. */
bool plan_is_sure(const DrainPlan *plan);

/* Whether a pod on this node, other than `except`, has the volume of one of the claims, and no other node can
 * attach it meanwhile. */
bool plan_holds_volume_of(const DrainPlan *plan, const char *namespace, const StrList *claims,
                          const PlannedPod *except);

static inline const char *plan_hostname(const DrainPlan *plan)
{
    return strmap_get(&plan->terms.labels, KEY_HOSTNAME);
}

/* Whether the reboot follows the drain's timeout, whatever is left. */
static inline bool plan_is_forced(const DrainPlan *plan)
{
    return plan->settings->force_reboot && plan->settings->drain_timeout > 0;
}

/* As last judged. */
bool planned_is_in_the_way(const DrainPlan *plan, const PlannedPod *planned, Usec cluster_now);
/* Its grace period is over, and it is still there. */
bool planned_is_stuck(const PlannedPod *planned, Usec cluster_now);
bool planned_is_pinned(const PlannedPod *planned);
/* An autoscaler may add one, or the Nodes have not been listed for this pod. */
bool planned_may_find_a_node(const DrainPlan *plan, const PlannedPod *planned);
/* False only where it is certain that no other node can have its replacement. */
bool planned_can_move(const DrainPlan *plan, const PlannedPod *planned);
bool planned_has_managed_budget(const PlannedPod *planned);
/* Why what it waits to know cannot be found out, or NULL. */
const char *planned_survey_problem(const DrainPlan *plan, const PlannedPod *planned);
