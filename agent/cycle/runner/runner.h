/* Walks the table: finds the stage that the records lead to, checks its guards, runs it and the chores, and
 * hands what they ask for to the effects. */
#pragma once

#include "cycle/runner/reads.h"

typedef struct Runner {
    const Settings *given, *settings; /* The second are those of the purpose. */
    Settings overruled;
    Facts facts;
    Effects effects;
    Reads reads;
    Task *stages, *chores; /* One for each row. */

    Position position;
    Purpose purpose;                                  /* That the current stage was entered for. */
    size_t first_row, row;                            /* Of the checkpoint, and of the current stage. */
    Status status;                                    /* As the stages left it. */
    char refusal[MESSAGE_SIZE / 2];                   /* Of a chore's effect, in this step. */
    bool queue_refused;                               /* That chore is one of the queue's. */
    bool follows_pods, follows_tickets, leaves_queue; /* As the chores have said in this step. */
} Runner;

/* The runner must not move afterwards. */
void runner_init(Runner *runner, const Settings *settings, uint64_t seed);
void runner_clear(Runner *runner);
/* The facts are current, and the effect that has ended is concluded. */
void runner_step(Runner *runner);
