/* The whole cycle: its purposes, checkpoints and stages, and the chores that go on beside it. */
#pragma once

#include "cycle/core/stage.h"

/* How far the records show the node to have got. An agent that restarts goes on from there. */
typedef enum Checkpoint {
    AT_IDLE,
    AT_WAITING,
    AT_SLOT_TAKEN,
    AT_RECORDED,
    AT_ROLLING_BACK,
    AT_RESTORED,

    /* A reboot's, and a revert's. */
    AT_REQUESTED, /* It may have been asked for. */
    AT_COMMITTED, /* By an earlier process, which may have died before its request. */
    AT_BOOTED,
    AT_GOING_BACK, /* From a kernel that has failed its trial before the uncordon. */

    /* An update's. From AT_INSTALLED it may go on as a reboot. */
    AT_INSTALLING,
    AT_NOT_INSTALLED, /* The job has said that it has changed nothing. */
    AT_INSTALL_FAILED,
    AT_INSTALLED,
    AT_NOT_REBOOTING, /* The host has asked for none, or that is put off. */

    /* Maintenance's. */
    AT_IN_MAINTENANCE,
    AT_HANDED_BACK,

    AT_KUREDS_SLOT,
    AT_DRY_RUN,
    AT_STANDSTILL,
    CHECKPOINT_COUNT,
} Checkpoint;

typedef struct PurposeRow {
    Answer (*need)(const Facts *facts);       /* Whether it calls for a cycle. */
    Checkpoint (*locate)(const Facts *facts); /* Where its cycle record puts the node. */
    void (*overrule)(Settings *settings);     /* Optional. It changes a shallow copy. */
} PurposeRow;

typedef struct CheckpointRow {
    const char *name;
    unsigned traits;
    unsigned guards;     /* The groups of gates that cancel its stages. */
    Reason reason;       /* The status when a stage fails, or the API server refuses its effect. */
    const char *message; /* If it is set, this is the status whatever the stages say. */
} CheckpointRow;

typedef struct Transition {
    Checkpoint from, on_done, on_cancel, on_fail;
    unsigned only; /* For these purposes, or 0 for all. */
} Transition;

typedef struct Stage {
    const char *name;
    Checkpoint checkpoint;
    StageFunction *run;
    unsigned only;      /* For these purposes, or 0 for all. */
    UndoFunction *undo; /* Optional. */
    bool lasting;       /* It runs again before each later stage of its checkpoint, and may interrupt that. */
    Reason reason;      /* Optional, in place of its checkpoint's. */
} Stage;

extern const PurposeRow PURPOSES[PURPOSE_COUNT];
extern const CheckpointRow CHECKPOINTS[CHECKPOINT_COUNT];
extern const Transition TRANSITIONS[];
extern const size_t TRANSITION_COUNT;

/* Where DONE, CANCEL or FAIL leads. That is `from` itself if the table has no row for it. */
Checkpoint successor(Purpose purpose, Checkpoint from, ResultKind ending);

/* Whether this process has reached `checkpoint` in the cycle `cycle`, or the table has sent it there. */
static inline bool has_reached(const Facts *facts, Usec cycle, Checkpoint checkpoint)
{
    return facts->progress.cycle == cycle && facts->progress.checkpoints & 1U << checkpoint;
}

/* The rows of one checkpoint stand together, in the order in which they run. */
extern const Stage STAGES[];
extern const size_t STAGE_COUNT;

/* A chore is written like a stage, but runs at every step and holds nothing up. */
typedef struct Chore {
    const char *name;
    StageFunction *run;
    enum {
        EVEN_WHILE_BUSY, /* It only asks, so it needs neither the Node nor a turn at the effects. */
        BEFORE_STAGES,   /* Its effect comes before the stage's. */
        AFTER_STAGES,
        AFTER_STATUS, /* The status is final by then. */
    } when;
    bool queues; /* The node cannot get its turn while this chore's effect is refused. */
} Chore;

extern const Chore CHORES[];
extern const size_t CHORE_COUNT;

/* Adds to `patch` what takes back all that the Node's cycle record lists, and removes that record. */
void undo_cycle(const Node *node, NodePatch *patch);
