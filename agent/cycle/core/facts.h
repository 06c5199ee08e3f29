/* All that the cycle knows. Stages, chores and gates only read it. A restart loses it, so nothing here may be
 * needed to undo or to finish a cycle. */
#pragma once

#include "cycle/core/census.h"
#include "cycle/core/checks.h"
#include "cycle/core/drain_report.h"
#include "cycle/core/effect.h"
#include "cycle/core/outages.h"
#include "cycle/core/probation.h"
#include "cycle/core/sighting.h"
#include "cycle/core/status.h"
#include "queue/queue.h"

/* What is true of the node at a checkpoint. Only the table and the runner know the checkpoints themselves, so
 * a new one changes no stage, chore or gate. */
typedef enum Trait {
    OUTSIDE_CYCLE = 1 << 0,
    QUEUED = 1 << 1,         /* It waits for a slot. */
    PREPARING = 1 << 2,      /* This process has taken a slot, and the Node is untouched. */
    DRAINING = 1 << 3,       /* It has a cycle record, and its middle has not begun. */
    TAKEN_OUT = 1 << 4,      /* Others must count it, by its label. */
    RETURNING = 1 << 5,      /* Its middle has ended, and it has yet to be uncordoned. */
    UNDOING = 1 << 6,        /* The cycle is being rolled back. */
    ENDING = 1 << 7,         /* The cycle record is gone, and a slot, a hook or a verdict is left. */
    TAKING_OVER = 1 << 8,    /* From kured, in mid-cycle. */
    STANDING_STILL = 1 << 9, /* The records allow nothing. */
} Trait;

typedef struct LastAnswer {
    Answer value; /* The last one. */
    char detail[640];
    LocalTime asked, answered;
    Stopwatch pending; /* Runs while the check does. */
} LastAnswer;

/* The cycle that this process is in, or was in last. */
typedef struct Progress {
    Usec cycle;           /* The `created` of its slot. */
    Purpose purpose;      /* That the slot was taken for, if this process took it. */
    Id update;            /* The same, for the digest of an update. */
    unsigned checkpoints; /* A bit for each that it has reached, or that the table has sent it to. */
    unsigned traits;      /* Of all that it has reached. */
    bool undone;          /* The patch that ends the cycle has been applied. */
    bool failed;          /* A stage or a gate has failed it, and not just cancelled it. */
    char cause[MESSAGE_SIZE];
} Progress;

/* What may have been asked of the host. It is apart from Progress, so that a stale Node of an older cycle
 * cannot make the agent forget it. Each names its cycle. */
typedef struct Requests {
    Usec own_commit; /* This process has begun to commit. */

    Usec inherited; /* An earlier process has committed. */
    int inherited_count;

    Usec made; /* This process has asked. */
    LocalTime made_at;
    Outcome outcome;
    char detail[640];
} Requests;

/* After giving a slot back with no cycle to show for it, a node lets others go. */
typedef struct Rest {
    int count;
    LocalTime began;
    Usec length;
    char cause[MESSAGE_SIZE]; /* Empty unless something is still in the way. */
} Rest;

typedef struct Facts {
    LocalTime started, now;
    Usec cluster_now;
    Outages outages;
    Usec watched; /* A clock that stands still during those. Above 0. */
    Id boot_id;
    char mistake[640]; /* In the settings, or empty. */
    bool too_old;      /* By --max-uptime. */
    bool window_open;
    Usec window_known_from, window_changes_at; /* In the API server's time. */

    /* As last seen. One that is not known may have changed since. */
    Node node;
    bool node_known;
    Lock lock;
    bool lock_known;
    const Attempt *lock_read;
    LocalTime lock_write_failed; /* When one last did so for the second time in a row. */
    LocalTime lock_seen;         /* A waiter's may be old, since it hears only of the writes that call it. */

    /* The Node's if this agent installs updates, and in a dry run one that is stored nowhere. It has no lock.
     */
    PendingUpdate update;

    Queue queue;        /* The coordinator's. */
    bool outside_queue; /* This node cannot be called, and takes its slot unasked. */
    Usec last_slot;     /* The `created` of the last that this process has held. */
    int pool_size;      /* 0 until it is known. */
    bool stands_aside; /* For the agent of another pool on this node, or until it is known that there is none.
                        */

    LastAnswer answers[CHECK_COUNT];
    DrainReport drain;
    Sighting seen[CHECK_COUNT]; /* With the last answer that was no error. */
    LocalTime pods_changed;     /* This node's, while they are followed. */
    Probation probation, next_probation;
    Onlooker onlooker; /* While the next is being listed. */
    Digests evicted;   /* The revisions that other nodes are known to have evicted. */
    LocalTime evictions_listed;
    Census census;
    int agent_count; /* Of the lock's DaemonSet, as last seen. */
    bool many_nodes; /* A list in this turn has found more than FEW_NODES. */
    Node holder;     /* The last that was read. Zeroed if it is gone. */
    Releases releases;

    Purpose purpose; /* Of the cycle under way, or else of the next. */
    Answer need;     /* Whether that purpose calls for a cycle. */
    unsigned traits; /* Of the current checkpoint. */
    LocalTime checkpoint_reached;
    Progress progress;
    Requests requests;
    Rest rest;
    Status status;
} Facts;

void facts_clear(Facts *facts);
/* Sets the API server's time, and the state of the window with it. */
void facts_set_cluster_time(Facts *facts, const Settings *settings, Usec now);

static inline Usec time_since(const Facts *facts, LocalTime time)
{
    return time_between(time, facts->now);
}

/* How long it is until a time of the API server's. NEVER stays that. */
static inline Usec time_until(const Facts *facts, Usec cluster_time)
{
    return cluster_time == NEVER ? NEVER : cluster_time - facts->cluster_now;
}

/* Timeouts go by the following, so that they stand still while the API server cannot be reached. */
static inline Usec time_watched_since(const Facts *facts, LocalTime time)
{
    return time_since(facts, time) - outages_since(&facts->outages, time);
}

/* As stopwatch_run. */
static inline Usec run_watched(const Facts *facts, Stopwatch *watch)
{
    stopwatch_run(watch, facts->now);
    return time_watched_since(facts, watch->started);
}

static inline Usec outage_time_since(const Facts *facts, Usec cluster_time)
{
    return outages_since_cluster_time(&facts->outages, (Instant){facts->now.since_start, facts->cluster_now},
                                      cluster_time);
}

/* For one that runs from `began` to `ends`, in the API server's time. NEVER stays that. */
static inline Usec timeout_left(const Facts *facts, Usec began, Usec ends)
{
    return ends == NEVER ? NEVER : time_until(facts, ends) + outage_time_since(facts, began);
}

static inline Usec ttl_left(const Facts *facts, const Slot *slot)
{
    return timeout_left(facts, slot_start(slot), slot_expiry(slot));
}

/* Whether the current checkpoint has any of the `traits`. */
static inline bool is_now(const Facts *facts, unsigned traits)
{
    return facts->traits & traits;
}

/* The same for any checkpoint that this process has reached in its latest cycle. */
static inline bool has_been(const Facts *facts, unsigned traits)
{
    return facts->progress.traits & traits;
}

/* For messages. */
static inline const char *step_after_drain(const Facts *facts)
{
    return facts->purpose == PURPOSE_UPDATE ? "install" : "reboot";
}

static inline Steering own_steering(const Facts *facts, const char *key)
{
    return node_steering(&facts->node, key, facts->cluster_now);
}

/* Since the machine booted, or since rota saw it come back, if that was later. */
Usec uptime(const Facts *facts);
/* How long until time alone changes what an operator has set, or the node's need. */
Usec time_until_lapse(const Facts *facts, const Settings *settings);
/* Whether the window is open, or an urgent request waives it. */
bool window_allows(const Facts *facts);
/* Whether an operator, --max-uptime, a trial boot or an update's kernel asks for a reboot, whatever the
 * sentinel says. */
bool reboot_is_ordered(const Facts *facts);
/* Whether either of those or the sentinel does. */
Answer reboot_need(const Facts *facts);
Answer revert_need(const Facts *facts);
Answer maintenance_need(const Facts *facts);
/* Why a cycle is needed: the operator's reason, the update, or the request, the uptime and what the sentinel
 * tells. Empty if the sentinel alone asks, and tells nothing. */
void describe_need(const Facts *facts, char *line, size_t size);
bool in_reboot_loop(const Facts *facts, const Settings *settings);

/* That of the cycle under way, also once its record is gone. */
Purpose cycle_purpose(const Facts *facts);
/* Whether it is known to have more than FEW_NODES. */
bool cluster_is_large(const Facts *facts);

/* The answer to a question put at `since` or later, or ANSWER_NONE. A check that does not apply says yes. */
Answer answer_since(const Facts *facts, const Settings *settings, Check check, LocalTime since);
/* Whether the sentinel, the reboot method, the boot loader or the roles were found wanting when last checked.
 */
bool check_fails(const Facts *facts, Check check);
bool first_answer_is_pending(const Facts *facts, Check check);
/* Why no reboot could work on this node, with the remedy, or NULL. */
const char *why_reboots_cannot_work(const Facts *facts);
/* Whether the API server refuses a stage's effect, or its write keeps failing. */
bool attempt_is_stuck(const Facts *facts, const Attempt *attempt);
/* For how long, or 0. */
Usec attempt_stuck_for(const Facts *facts, const Attempt *attempt);
/* How soon a check that has not passed is asked again. */
Usec recheck_interval(const Settings *settings);

/* Whether the lock is at hand, or a read of it has failed. */
bool lock_was_tried(const Facts *facts);
/* This node's entry in the lock as last seen, or NULL. A manual lock is nobody's, whatever it is called. */
const Slot *own_slot(const Facts *facts);
/* Whether the Node's history tells how the slot's cycle ended. Not so if an operator has removed it, or if
 * the Node at hand is from before its restoration. */
bool history_covers(const Facts *facts, const Slot *slot);
/* That of the cycle under way, or else the last one's. */
const Baseline *own_baseline(const Facts *facts);
/* Whether this agent may act on the Node's history. */
bool history_is_ours(const Facts *facts);
/* Whether it is for this agent to say that the node has passed or failed. */
bool verdict_is_pending(const Facts *facts);
/* The lock of another release whose cycle on this node has not ended, or NULL. */
const char *other_releases_cycle(const Facts *facts);
