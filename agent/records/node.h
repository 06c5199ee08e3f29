/* The parts of a Node that rota acts on. */
#pragma once

#include "base/answer.h"
#include "records/cycle_record.h"
#include "records/history.h"
#include "records/keys.h"
#include "records/lifecycle.h"
#include "records/pending_reboot.h"
#include "records/steering.h"
#include "records/ticket.h"
#include "records/update.h"

#define MESSAGE_SIZE 1024

/* The Node condition RebootRequired. */
typedef struct Condition {
    Answer required; /* ANSWER_NONE when the Node has no such condition. */
    char reason[32];
    char message[MESSAGE_SIZE];
    Usec required_since; /* When `required` last changed. */
    Usec reason_since;
} Condition;

typedef struct Node {
    char *name;
    Id uid, version;
    StrMap labels, annotations;
    bool unschedulable, ready;
    bool terminating; /* It has been deleted, and a finalizer keeps it. */
    Id boot_id, kernel;
    int volumes_attached;
    StrMap taints;     /* From "key:effect" to the taint's JSON, which is written back as it came. */
    StrList resources; /* The extended resources and huge pages that it offers. */
    CycleRecord record;
    History history;
    PendingReboot pending;
    Ticket ticket;
    PendingUpdate update;
    Condition condition;
    Lifecycle lifecycle;
} Node;

/* Takes a Node, its metadata alone, or a row of a Table of Nodes. Fails with -EBADMSG. */
[[nodiscard]] int node_decode(const cJSON *json, Node *ret, Error *err);
Node node_copy(const Node *node);
void node_clear(Node *node);

static inline bool node_is_in_cycle(const Node *node)
{
    return node->record.state != RECORD_ABSENT || strmap_has(&node->labels, KEY_CYCLE);
}

/* By any distribution's label. A node that runs only etcd counts too. */
bool node_is_control_plane(const Node *node);

/* What an operator has set under `key`. */
static inline Steering node_steering(const Node *node, const char *key, Usec now)
{
    return steering_read(&node->labels, &node->annotations, key, now);
}

/* It has been drained for an operator, and is theirs until it is restored. */
static inline bool node_is_in_maintenance(const Node *node)
{
    return node->record.phase == PHASE_MAINTENANCE;
}

static inline bool node_is_handed_back(const Node *node)
{
    return node_is_in_maintenance(node) &&
           steering_is_withdrawn(&node->labels, &node->annotations, KEY_MAINTENANCE);
}

/* Whether the cycle under way has failed. The node then stays cordoned. */
static inline bool node_has_failed_in_cycle(const Node *node)
{
    const Health *health = &node->history.health;
    return node->record.state == RECORD_OK && health->cycle == node->record.cycle &&
           health->verdict == HEALTH_FAILED;
}

/* It has committed to an update, and has neither failed nor gone on to a reboot. */
static inline bool node_is_installing(const Node *node)
{
    return node->record.phase == PHASE_INSTALLING && !node_has_failed_in_cycle(node);
}

/* Whether the cycle under way has opened a trial boot. */
static inline bool node_has_trial_in_cycle(const Node *node)
{
    return node->history.trial.state == TRIAL_OPEN && node->history.trial.cycle == node->record.cycle;
}

/* That of the cycle under way, or else of the one that it waits for. It may be empty. */
static inline const Id *node_expected_kernel(const Node *node)
{
    return node->record.state == RECORD_OK ? &node->record.expected_kernel : &node->ticket.kernel;
}

/* The same for the digest of its update. */
static inline const Id *node_expected_update(const Node *node)
{
    return node->record.update.text[0] ? &node->record.update : &node->update.digest;
}

/* It has committed to a reboot or installed its update, and no operator has excused it from coming back. */
static inline bool node_has_not_come_back(const Node *node)
{
    return (node->record.phase == PHASE_REBOOTING || node->record.installed) &&
           !node_steering(node, KEY_EXCUSED, 0).set;
}

/* It has asked for its reboot, and its kubelet has not reported since. */
static inline bool node_is_down_for_reboot(const Node *node)
{
    return node->record.phase == PHASE_REBOOTING &&
           (!node->ready || id_equal(&node->boot_id, &node->record.boot_id));
}

/* It has not come back, and its --lock-ttl has passed. */
static inline bool node_is_overdue(const Node *node, Usec now)
{
    return node_has_not_come_back(node) && cycle_record_has_expired(&node->record, now);
}

/* It has passed or recovered, and is still watched. Removing the label ends that. */
static inline bool node_is_on_probation(const Node *node)
{
    return node->history.health.probation_ends && strmap_has(&node->labels, KEY_PROBATION);
}

static inline bool node_is_canary(const Node *node, Usec cycle)
{
    const Health *health = &node->history.health;
    return (node->record.cycle == cycle && node->record.canary) || (health->cycle == cycle && health->canary);
}

/* When it began to need the reboot that it needs `now`. */
Usec node_needed_since(const Node *node, Usec now);

/* What an operator has given as its priority, or NULL. Only an annotation can be negative, so that wins. */
const char *node_priority_text(const Node *node);
/* False if that is no integer. */
[[nodiscard]] bool priority_parse(const char *text, int *ret);
#define PRIORITY_MAX 999999999

/* Makes `health`, a copy of the Node's, a pending verdict on `cycle`, with what the cycle record tells. */
void node_begin_health(const Node *node, Usec cycle, Usec now, Health *health);

/* Whether it has a PreferNoSchedule taint of this key. */
bool node_has_taint(const Node *node, const char *key);

/* A change to rota's conditions. */
typedef struct StatusPatch {
    Id version;          /* Unless it is empty, the patch applies only to that one of the Node. */
    Condition condition; /* It is removed if `required` is ANSWER_NONE. */
    unsigned lifecycle_before, lifecycle;
    Usec now;
} StatusPatch;

/* A strategic patch for nodes/status. */
char *status_patch_encode(const StatusPatch *status);
