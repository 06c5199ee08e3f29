/* The whole cycle, and the chores that go on beside it. */
#pragma once

#include "cycle/stage.h"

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
} Chore;

extern const Chore CHORES[];
extern const size_t CHORE_COUNT;

/* Adds to `patch` what takes back all that the Node's cycle record lists, and removes that record. */
void undo_cycle(const Node *node, NodePatch *patch);
