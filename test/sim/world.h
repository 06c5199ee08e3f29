/* A simulated cluster: an API server, machines, and on each the shipped cycle or a model of kured.
 * Everything follows from the seed. */
#pragma once

#include "base/text.h"
#include "cycle/runner/cycle.h"
#include "drain/worklist.h"
#include "records/tools.h"

#define LABEL "lb"
#define LABEL_BEFORE "blue"
#define LABEL_DURING "out"
#define LABEL_AFTER_REBOOT "patched"
#define POOL_KEY "pool"
#define ZONE_KEY "zone"
#define TAINT "pending"
#define UPDATES_TAINT "example.com/broken:NoSchedule"
#define OLD_KERNEL "6.1.0-27-amd64"
#define NEW_KERNEL "6.1.0-28-amd64"
#define RELEASES 2
#define CONCURRENCY_MOST 3
#define MACHINES_MOST 20
#define APPS 4
#define APP_PODS_MOST 20
/* How far an agent's idea of the API server's time can be off. */
#define SKEW_MAX (1 * SECONDS)

typedef enum Power {
    POWER_UP,
    POWER_STOPPING,
    POWER_DOWN,
} Power;

/* What the next boot of a machine comes to. */
typedef enum Update {
    UPDATE_GOOD,
    UPDATE_NEVER_BOOTS,
    UPDATE_BREAKS_POD,
    UPDATE_FAILS_HOOK,
    UPDATE_LOSES_NODE, /* It boots, and is gone before its pod is Ready. */
    UPDATE_BREAKS_APPS,
    UPDATE_TAINTS_NODE,
    UPDATE_CRASHES_POD,   /* It is Ready in between. */
    UPDATE_DISPLACES_POD, /* Its replacement cannot be scheduled. */
    UPDATE_KEEPS_OLD_KERNEL,
    UPDATE_LOSES_GPU,
    /* These strike some seconds after the uncordon. */
    UPDATE_STOPS_KUBELET,
    UPDATE_PANICS,
    UPDATE_CUTS_NETWORK, /* That takes the agent and the system pod, and leaves the Node Ready. */
    UPDATE_COUNT,
} Update;

/* The parts of P2. */
typedef enum Premise {
    PREMISE_SLOT,
    PREMISE_CORDONED,
    PREMISE_DRAINED,
    PREMISE_NEEDED,
    PREMISE_UNINHIBITED,
    PREMISE_ALLOWED,
    PREMISE_COUNT,
} Premise;

/* An installation of rota, with a DaemonSet and a lock of its own. */
typedef struct Release {
    char name[8];
    Lock lock;
    uint64_t lock_version;
    char manual_lock[8]; /* The name under which an operator holds it, if one does. */
    Usec not_halted_at;
} Release;

/* How often something has happened within the last hour, to the minute. */
typedef struct Rate {
    int in_minute[60], total;
    Usec minute;
} Rate;

/* What really happened, kept apart from anything that an agent can write. */
#define URGENT_REQUEST "urgent-until=2100-01-01T00:00:00Z"

typedef struct Truth {
    bool out; /* Between an accepted reboot request and the restoration. */
    int out_boot;
    const Release *release; /* That began the last cycle. */
    Usec given_up_at;       /* When its TTL passes, or its verify hook has failed for too long. */
    Usec restored_at, registered_at, not_held_at;
    int requests;      /* In this cycle. */
    int rollback_boot; /* The boot in which a cycle last ended without a reboot. */
    Usec cordoned_at;
    bool operators_cordon, rotas_cordon;
    bool request_failed;
    int restored_boot;
    Usec judged_cycle; /* The last whose record went with the opening of its verdict. */
    bool hook_is_owed; /* A pre-drain hook has run, and neither hook that undoes it has passed since. */
    /* Restarts may fairly end a cycle that used up its requests, or whose record came after its writer's
     * death. So may a halt. */
    bool may_end;
    Rate cycles; /* Since the last reboot. */
    int failures;
    Usec quiet_until;
    int reboots_for_this_sentinel;
    Usec needed_since, urgent_at;
    Usec silenced_until[RELEASES];
    Usec true_at[PREMISE_COUNT];
    Usec spared_at; /* When --max-unavailable last left room for this node. */
    Usec control_plane_up_at, half_ready_at;
    Usec failed_call_at, failed_call_before;

    int turns;       /* Slots that it has taken. */
    unsigned passed; /* A bit for each machine before which it has gone while that one could. */
    Usec crashed_at, pool_full_at;
} Truth;

typedef struct Machine Machine;

/* What an operator, an autoscaler and another tool do with a machine. */
typedef struct Shared {
    bool maintained;          /* From the commit until the operator hands it back. */
    Usec removal_began;       /* Or 0. */
    bool went_in_plain_sight; /* It was removed while its agent could tell. */
    Usec tool_began;          /* Or 0. */
    ToolSign sign;
    bool rota_has_lease;
} Shared;

/* A machine's boot loader, as the host jobs of a trial boot leave it, and what has come of them. */
typedef struct Loader {
    bool pinned, once;
    const char *outcome; /* NULL until a trial is armed. */
    Usec timer_length;   /* 0 if the timer is not installed. */
    unsigned timer;      /* Changes when the timer is started or stopped. */
    bool timer_runs;
    bool old_kernel_is_gone;

    bool runs_old, in_trial; /* Of this boot. */
    int returns;             /* To the old kernel, since it was last on trial. */
    bool must_not_retry;
    bool has_tried;
} Loader;

/* A machine's packages, as the host jobs of an update leave them. Each version is a number. */
typedef struct Packages {
    int published, listed, installed; /* By the archive, the last check and the last install. */
    bool check_fails, install_fails, install_hangs, install_refuses, install_does_nothing;

    /* Of the last install. */
    enum {
        INSTALL_NONE,
        INSTALL_RUNS,
        INSTALL_DONE,
        INSTALL_FAILED,
        INSTALL_UNTOUCHED,
    } outcome;
    Usec cycle;
    int version, boot;
    bool is_open; /* Its cycle has yet to end. */

    unsigned passed; /* A bit for each version that it has passed with. */
} Packages;

typedef struct AppPod {
    int number;       /* 0 if there is no pod in this place. */
    Machine *machine; /* NULL until it is scheduled. */
    int revision;
    bool unschedulable, has_bad_revision;
    bool made_in_a_cycle; /* Of any node. */
    Usec created, scheduled, next_try, deletion_time, gone_at;
} AppPod;

/* A Deployment, a StatefulSet, or an operator's workload. */
typedef struct App {
    char name[8];
    WorkloadKind kind;
    int replicas, revision;
    bool has_bad_revision; /* Pods of this revision start nowhere. */
    bool broke_by_itself;  /* One of them was made while no node was in a cycle. */
    Usec starts_in;
    bool apart; /* No two of its pods share a node. */
    enum {
        BUDGET_NONE,
        BUDGET_ONE_AT_A_TIME,
        BUDGET_IMPOSSIBLE
    } budget;
    cJSON *labels;
    AppPod pods[APP_PODS_MOST];
} App;

/* One release's pod on one machine. */
typedef struct Agent {
    Machine *machine; /* NULL if the release has no pod there. */
    Release *release;
    bool dry_run;

    Settings settings;
    Cycle *cycle;
    unsigned life; /* Changes with each start and end of the agent, which voids what was on its way. */
    Usec wake_at, local_offset, skew;
    unsigned check_numbers[CHECK_COUNT];
    bool follows_node, follows_lock, follows_pods, evicting;
    Worklist *worklist; /* In weather with applications, while it evicts. */
    unsigned worklist_number;
    Usec survey_again_at;
    bool calls_only, follows_tickets, tickets_listed;
    unsigned drain_number, tickets_number;
    Usec tickets_heard_at; /* Of the last event that is on its way. One watch keeps their order. */
    Usec deaf_until;       /* To the lock, while it takes itself for the coordinator. */
    uint64_t node_seen, lock_seen;
    Reason traced_reason;

    bool predecessor_wrote_last; /* To the lock, by a write that outlived its process. */
    Rate writes;                 /* Of this process. */
} Agent;

struct Machine {
    char name[8];
    Power power;
    int boot;
    Id boot_id;
    bool dead;
    Update update, runs; /* What its next boot brings, and what this one has. */
    bool pod_broken, verify_fails, cut_off;
    int pod_restarts;
    Usec pod_crashed_at, untainted_at, volume_heals_at;
    uint64_t app_pods_seen;        /* A sum that changes when one of them does. */
    Usec booted_at, pod_starts_in; /* Its one DaemonSet pod, or static pod. */
    bool pod_was_up;               /* As the Node's kubelet last reported before this boot. */
    int pod_was_up_in;
    bool sentinel, sentinel_sticks, sentinel_broken;
    bool inhibited, refuses_reboot, ignores_reboot, reboots_late, budget_blocks, alert, hook_fails;
    unsigned refused_effects; /* EFFECT_BITs that the API server answers with 403 or 422. */
    bool label_refused;       /* An admission policy forbids LABEL_AFTER_REBOOT. */
    int pods, evicted;
    char *pool; /* NULL in a cluster with no pools. */
    int priority;
    Usec passed_at[CHECK_COUNT];

    bool registered;
    Usec deleted_at;
    Node node;
    uint64_t node_version;

    bool runs_kured, kured_in_cycle;
    int kured_boot;
    Usec kured_created;

    Agent agents[RELEASES];
    Truth truth;
    Shared shared;
    Loader loader;
    Packages packages;
};

typedef struct World World;
typedef struct Event Event;

struct Event {
    Usec time;
    void (*happen)(World *world, Machine *machine, Event *event);
    Machine *machine;
    Agent *agent;
    unsigned life; /* 0 if it happens whatever became of the agent. */

    unsigned number, sender;
    Check check;
    EffectKind kind;
    Outcome outcome;
    bool unanswered;
    bool unchanged_only; /* An eviction that fails if the pod has turned Ready. */
    uint64_t version;
    Node *node;
    Lock *lock;
    Effect *effect;
};

/* What a run reached, to show that the faults hit something. */
typedef struct Totals {
    uint64_t steps, crashes, faults, refusals, reboots, events[EVENT_COUNT];
    uint64_t verdicts[HEALTH_ACCEPTED + 1];
    uint64_t updates_at_bound[UPDATE_COUNT][CONCURRENCY_MOST];  /* That reached as many nodes as P7 allows. */
    uint64_t updates_played[UPDATE_COUNT][CONCURRENCY_MOST][2]; /* Without and with pools. */
    uint64_t canaries_failed[UPDATE_COUNT];
    uint64_t
        updates_untested; /* Reboots beyond the bound, with no pod on an updated node to show the damage. */
    uint64_t harmless_reboots, outages;
    uint64_t trials, kernels_held, returns_by_panic, returns_by_timer, returns_by_drain,
        returns_while_cordoned;
    uint64_t installs, installs_failed, installs_repaired, installs_untouched, installs_found_again;
    uint64_t reboots_after_installs, reboots_put_off, bad_packages_held;
    uint64_t maintained, removed, removed_in_cycle, tool_runs, leases_taken;
    uint64_t turns_in_order, coordinators_lost;
    uint64_t replicas_spared, impossible_drains, repairs_awaited, unavoidable_outages;
    Usec time;
} Totals;

/* The chances are per thousand effects. */
typedef struct Weather {
    int crash, lost, late, refused, meddling;
    bool slow, stale;
    bool calm; /* Nothing but crashes. */
    bool kured;
    Update bad_update; /* Every machine has it, and no operator acts until the faults stop. */
    bool harmless;     /* The update is good and no fault harms a node, so none may fail. */
    bool orderly;      /* The fleet is let go all at once, and only coordinators fail. */
    bool installs;     /* The agents install updates. */
    enum {
        PACKAGES_GOOD,
        PACKAGE_FAILS, /* On every machine, and no operator acts until the faults stop. */
        PACKAGE_BREAKS_POD,
    } bad_package;
    bool pools;
    bool large;  /* The agents take the cluster for a large one. */
    bool shared; /* Operators, an autoscaler and another tool take nodes out too. */
    bool leases; /* medik8s is installed. */
    bool apps;   /* Pods have controllers and budgets, the shipped rules drain them, and no operator acts. */
    bool queue_refused; /* An admission policy refuses tickets and coordinators, until the faults stop. */
    bool nagging;       /* The period is short, and for long something calls every cycle off. */
    enum {
        ONE_RELEASE,
        RELEASES_APART, /* Each node has the pod of one. */
        RELEASES_OVERLAP,
    } releases;
} Weather;

struct World {
    uint64_t seed, random;
    bool tracing;
    Totals *totals;
    Usec now, start, healed_at;
    Usec excused_at; /* When P6 last had a reason to wait. */
    char breach[1024];

    Settings settings;
    Weather weather;
    Machine *machines;
    size_t count;
    Release releases[RELEASES];
    App apps[APPS];
    int last_pod;
    uint64_t last_version;
    int last_uid;
    Usec api_back_at;
    Usec lock_used_at; /* When it last had a holder, or nobody could go. */

    Event **events;
    size_t event_count;
};

/* world.c */
/* Runs a world of faults to its end. Returns whether every promise was kept. */
bool world_run(uint64_t seed, bool tracing, Totals *totals);
Usec between(World *world, Usec least, Usec most);
bool chance(World *world, int per_thousand);
Event *after(World *world, Usec delay, Machine *machine, void (*happen)(World *, Machine *, Event *));
PRINTF(3) void trace_line(const World *world, const Machine *machine, const char *format, ...);
#define TRACE(world, machine, ...) ((world)->tracing ? trace_line(world, machine, __VA_ARGS__) : (void)0)

/* api.c */
void api_register(World *world, Machine *machine);
void api_delete(World *world, Machine *machine);
/* After an edit in place: a new version, and the watches hear of it. */
void api_node_changed(World *world, Machine *machine);
void api_lock_changed(World *world, Release *release);
Outcome api_apply(World *world, Agent *agent, const Effect *effect);
/* An operator's, which no promise looks at. */
void api_patch(World *world, Machine *machine, const NodePatch *patch);
Slot *api_slot_of(const Release *release, const Machine *machine);

/* agents.c */
/* Of every release that has a pod on the machine. */
void agents_start(World *world, Machine *machine, Event *event);
void agents_stop(Machine *machine);
void agents_watch_node(World *world, Machine *machine);
void agents_see_pods(World *world, Machine *machine);
void agent_crash(World *world, Agent *agent);
void agent_step(World *world, Agent *agent);
void agent_watch_lock(World *world, Agent *agent);
Event *for_agent(World *world, Usec delay, Agent *agent, void (*happen)(World *, Machine *, Event *));
Usec watch_latency(World *world);
void attach_node(Event *event, const Machine *machine);

/* apps.c */
void apps_create(World *world);
void apps_clear(World *world);
bool app_pod_is_ready(const World *world, const App *app, const AppPod *pod);
BudgetStatus app_budget_status(const World *world, const App *app);
void app_scale(World *world, App *app);
void app_roll_out(World *world, App *app, bool bad);
/* As the API server does. Returns whether it was accepted. */
bool app_evict(World *world, App *app, AppPod *pod);

/* outages.c */
/* Before it is carried out. */
void outages_on_eviction(World *world, const Machine *machine, const App *app, const AppPod *pod);
void outages_on_report(World *world, const Machine *machine, const DrainReport *report);

/* drains.c */
/* Lets the agent's drain look at the cluster, and act. */
DrainReport drain_apps(World *world, Agent *agent);
void drain_end(Agent *agent);

/* tickets.c */
void tickets_follow(World *world, Agent *agent, bool follow);
void tickets_watch(World *world, const Machine *changed);

/* turns.c */
Share pool_concurrency(const World *world, const char *pool);
Pools pools_seen_from(const Machine *machine);
int pool_size(const World *world, const char *pool);
/* Begins orderly weather. */
void turns_stage(World *world);
void turns_observe(World *world);
/* Before the write is applied. */
void turns_on_slot(World *world, Machine *machine);

/* machines.c */
void machine_create(World *world, Machine *machine);
void machine_set_sentinel(World *world, Machine *machine, bool asks);
/* Returns whether the request was accepted. */
bool machine_ask_reboot(World *world, Machine *machine, const Release *release);
void machine_go_down(World *world, Machine *machine, Event *event);

/* pods.c */
Id system_pod_key(const Machine *machine);
bool pod_is_up(const World *world, const Machine *machine);
void pod_crash(World *world, Machine *machine, Event *event);
/* The watches of its agents hear of it. */
void pods_changed(World *world, Machine *machine, Event *event);
void pods_follow_boot(World *world, Machine *machine);
Sighting pods_list(const World *world, const Machine *asker, Check check, const Subjects *subjects);

/* life.c */
void life_goes_on(World *world, Machine *none, Event *event);
void life_after_boot(World *world, Machine *machine);

/* updates.c */
void update_booted(World *world, Machine *machine);
/* What its kubelet reports of the update. */
void update_report(const Machine *machine, Node *node);
void update_repair(World *world, Machine *machine);
/* The most nodes that P7 lets a bad update reach. */
int updates_bound(const World *world);
void updates_on_failure(World *world, const Machine *machine, const char *cause);
void updates_on_request(World *world, const Machine *machine);
/* Before the write is applied. */
void updates_on_patch(World *world, const Machine *machine, const NodePatch *patch);
void updates_require_halt(World *world);

/* kernels.c */

/* For CHECK_BOOT_LOADER and the steps of a trial. `*ret_detail` gets what the job prints. */
Answer loader_run_job(World *world, const Agent *agent, Check check, const char **ret_detail);
/* Picks the kernel of a boot that has begun. */
void loader_boot(World *world, Machine *machine);
bool kernels_allow_reboot(const Machine *machine, const Lock *lock);
bool kernels_approve_reboot(const World *world, const Machine *machine, const Lock *lock);
bool kernels_go_back(const Machine *machine);
void kernels_on_request(World *world, Machine *machine);
/* Before the write is applied. */
void kernels_on_patch(World *world, Machine *machine, const NodePatch *patch);
void kernels_on_lock_write(World *world, const Agent *agent, const Lock *lock);
/* When a bad update has had its time. */
void kernels_require_return(World *world);
/* What an operator does once the kernel is mended. */
void kernels_forgive(World *world);

/* installs.c */
/* For the checks that are steps of an update. ANSWER_NONE while the job runs. */
Answer installs_run_job(World *world, const Agent *agent, Check check);
bool installs_are_due(const Machine *machine);
void installs_publish(World *world);
void installs_on_request(World *world, const Machine *machine);
/* Before the write is applied. */
void installs_on_patch(World *world, Machine *machine, const NodePatch *patch);
void installs_on_lock_write(World *world, const Agent *agent, const Lock *lock);
/* When a bad package has had its time. */
void installs_require_hold(World *world);
/* What an operator does once the packages are mended. */
void installs_forgive(World *world);

/* sharing.c */
void sharing_goes_on(World *world, Machine *none, Event *event);
/* For CHECK_OTHER_TOOLS, CHECK_LEASED and CHECK_UNLEASED. */
Answer sharing_answer(World *world, const Agent *agent, Check check, const Subjects *subjects);
bool sharing_has_tool_pod(const Machine *machine);
/* Before the write is applied. */
void sharing_on_patch(World *world, Machine *machine, const NodePatch *patch);
void sharing_on_request(World *world, const Machine *machine);
/* When the lock begins to count it as failed. */
void sharing_on_failure(World *world, const Machine *machine);

/* kured.c */
void kured_tick(World *world, Machine *machine, Event *event);

/* faults.c */
void fault_strike(World *world, Machine *machine);
void faults_continue(World *world, Machine *none, Event *event);
/* Gives false if there is none. */
bool fault_kill_coordinator(World *world, Machine *machine);
bool fault_upgrade_from_kured(World *world, Machine *machine);
void faults_nag(World *world, Machine *none, Event *event);
/* These take themselves back too. */
bool fault_toggle_hold(World *world, Machine *machine);
bool fault_toggle_approval(World *world, Machine *machine);
bool fault_toggle_cordon(World *world, Machine *machine);
void fault_set_dry_run(World *world, Agent *agent, bool dry_run);

/* healing.c */
void healing_begin(World *world, Machine *none, Event *event);

/* promises.c */
PRINTF(3) void breach(World *world, const Machine *machine, const char *format, ...);
bool needs_reboot(const Machine *machine);
/* Before each event. */
void promises_observe(World *world);
void promises_on_request(World *world, Machine *machine, const Release *release);
/* When a node becomes an operator's, or commits to an install. */
void promises_on_middle(World *world, Machine *machine);
/* When the agent starts it, whatever becomes of it. */
void promises_on_effect(World *world, Agent *agent, const Effect *effect);
/* Before the write is applied. */
void promises_on_patch(World *world, const Agent *agent, const NodePatch *patch);
void promises_on_lock_write(World *world, const Agent *agent, const Lock *lock);

/* progress.c */
/* What P6 and P3 still wait for on this machine, or NULL. */
const char *progress_unsettled(const World *world, const Machine *machine);
/* Once the faults have stopped. Returns whether nothing is left to do. */
bool progress_observe(World *world);

/* safeguards.c */
/* How old what an agent acts on may be: its answers count for some seconds, and its write may land late. */
Usec safeguards_slack(const World *world);
void safeguards_observe(World *world);
void safeguards_on_record(World *world, const Agent *agent, const CycleRecord *record);
void safeguards_on_eviction(World *world, const Machine *machine);
void safeguards_on_request(World *world, const Machine *machine);
/* When a node is restored after its reboot. */
void safeguards_on_uncordon(World *world, const Machine *machine);
/* When a holder frees its own slot. */
void safeguards_on_freed_slot(World *world, const Machine *machine, const Slot *slot);
