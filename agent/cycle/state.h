/* The cycle's memory and the verbs that its phases share. A restart loses all of this, so nothing here
 * may be needed to undo or to finish a cycle. Times are local unless they say otherwise; 0 is "not yet". */
#pragma once

#include "base/text.h"
#include "cycle/census.h"
#include "cycle/cycle.h"

typedef struct Answer {
    Verdict verdict;
    char detail[640];
    Usec asked_at, answered_at;
    Usec pending_since;
} Answer;

typedef struct Retry {
    int failures;
    Outcome outcome;
    char detail[640];
    Usec not_before;
} Retry;

/* One pass through the last checks and the two writes before a reboot request. */
typedef struct Round {
    Usec started, sentinel_answered;
    bool lock_written, mark_written, rechecked;
} Round;

/* Progress within one cycle. Most times say when a stage was reached: its checks are asked after that. */
typedef struct Turn {
    Usec cycle; /* Cluster time. */
    bool claiming, mark_tried, marked, restoring, finished;
    Usec gates_passed, gates_asked, claimed;
    Usec before_cordon, after_cordon;
    bool cordon_tried;
    Usec refused_since, drained, uninhibited, announced, held_since;
    bool prepared, given_up;
    char held_by[400];
    int progress;
    Round round;
    Usec cooling;
    bool daemons_back;
    Phase stall_reported;
} Turn;

/* The latest cycle in which the reboot may have been asked for, by this process or an earlier one. It is
 * no part of the turn, so that a stale Node of an older cycle cannot make the agent forget it. */
typedef struct Request {
    Usec cycle;  /* Cluster time. */
    int earlier; /* How many requests earlier processes may have made. */
    Usec asked, refused;
} Request;

typedef struct Wait {
    Usec since, look_at, go_at, going, passed;
    Check blocker; /* CHECK_SENTINEL for none. */
    Usec clear_at; /* When this node last found its gates open, in cluster time. */
    Usec patience; /* How long it leaves Prometheus to another node. */
} Wait;

typedef struct Coordinator {
    Usec volunteer_at, next_round;
    size_t cursor;
    Slot slot; /* As it stood before its Node was read. */
    Node node; /* Zeroed if the Node is gone. */
    bool looked;
    Usec looked_at; /* Cluster time. */
} Coordinator;

#define NEWS_QUEUE_SIZE 8

struct Cycle {
    const Settings *settings;
    Id boot_id;
    uint64_t random;
    Instant now;
    Step step;
    Status status;

    Node node;
    bool node_known;
    Lock lock;
    bool lock_known;
    int fleet_size; /* 0 until it is known. */
    Usec lock_read_at, lock_recheck_at;
    DrainReport drain;
    StrMap daemons;
    bool window_open;
    Usec window_from, window_until; /* Cluster times between which `window_open` holds. */

    Answer answers[CHECK_COUNT];
    unsigned last_ticket;
    Usec inhibited_until;
    Action action;
    bool action_ended;
    bool *on_success;
    CycleEvent news_on_success[2];
    size_t news_on_success_count;
    Retry retries[ACTION_COUNT];
    CycleEvent news[NEWS_QUEUE_SIZE];
    size_t news_count;

    Turn turn;
    Request request;
    Wait wait;
    Census census;
    Coordinator coordinator;
    Usec aside_until; /* The slot was given back, for `aside_cause`. */
    char aside_cause[MESSAGE_SIZE];
};

/* timing.c */
/* Whether the time has come. If not, the cycle wakes when it does. */
bool local_time_reached(Cycle *c, Usec time);
bool cluster_time_reached(Cycle *c, Usec time);
/* The time at which `*stage` was first reached, which is now if this is that time. */
Usec stage_reached(Cycle *c, Usec *stage);

Usec random_below(Cycle *c, Usec limit);
/* How many agents may be racing for the lock. */
int crowd_size(const Cycle *c);
/* A delay that is so seldom short that, however many of the fleet draw one, the first comes about `lead`
 * before the second. The longest is `lead` times the logarithm of the fleet's size. */
Usec skewed_delay(Cycle *c, Usec lead);

/* telling.c */
PRINTF(3) void say(Cycle *c, Reason reason, const char *format, ...);
/* News of this node. */
PRINTF(3) void announce(Cycle *c, EventKind kind, const char *format, ...);
/* News that is out only if the action just begun succeeds. `node` is NULL for this one. */
PRINTF(4) void announce_on_success(Cycle *c, EventKind kind, const Node *node, const char *format, ...);
/* Whatever news lies between `old` and the Node as it is now. */
void announce_changes(Cycle *c, const Node *old);

/* asking.c */
/* The answer to a question put at `since` or later, or VERDICT_NONE until there is one. */
Verdict ask(Cycle *c, Check check, Usec since);
/* The same, asked again `interval` after each answer. The last answer stands meanwhile. */
Verdict ask_every(Cycle *c, Check check, Usec since, Usec interval);
/* Whether the check has run so long that the status should name it. */
bool check_is_slow(Cycle *c, Check check);
const char *answer_detail(const Cycle *c, Check check);
/* How soon a closed gate is tried again. */
Usec recheck_interval(const Cycle *c);

/* acting.c */
/* False while another action runs or this kind is backing off. */
bool can_begin(Cycle *c, ActionKind kind);
/* The action to fill in, or NULL if it cannot begin. */
Action *begin(Cycle *c, ActionKind kind);
/* The same, with a patch or a copy of the lock to edit. */
NodePatch *begin_node_write(Cycle *c, ActionKind kind);
Lock *begin_lock_write(Cycle *c);
/* Why the API server refused the last action of this kind, or NULL if it did not. */
const char *refusal(const Cycle *c, ActionKind kind);
/* Takes the outcome into account, and makes room for the next action. */
void conclude_action(Cycle *c);
void forget_action(Cycle *c);

/* knowing.c */
/* Whether the object is at hand. If not, it gets read. */
bool know_node(Cycle *c);
bool know_lock(Cycle *c);
/* The same, and keeps the lock current from here on. */
bool follow_lock(Cycle *c);
/* Whether the lock is at hand, or a read of it has failed. */
bool lock_was_tried(const Cycle *c);
bool window_is_open(Cycle *c);
/* Whether a census begun at `since` or later is at hand. If not, it gets taken. */
bool know_census(Cycle *c, Usec since);

static inline bool may_have_asked(const Cycle *c)
{
    return c->request.cycle && c->request.cycle == c->turn.cycle;
}
