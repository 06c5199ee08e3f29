/* The one place where effects and checks start and end. A dry run, retries and pacing apply here, to all. */
#pragma once

#include "cycle/position.h"
#include "cycle/runner/step.h"
#include "cycle/runner/task.h"

/* Starts zeroed but for the first four. */
typedef struct Effects {
    const Settings *settings;
    Facts *facts;
    const Position *position;
    uint64_t random;

    Step step;
    Events events; /* For the driver to take. */

    Effect *running;
    Task *owner;
    Events events_on_success;
    Deed deed;
    bool paced;
    LocalTime started;
    Outcome outcome; /* OUTCOME_NONE while it runs. */
    char detail[640];

    unsigned last_check_number;
    const Task *askers[CHECK_COUNT];
    Stopwatch late_lock_write; /* One that timed out may still land. */
} Effects;

void effects_wake_in(Effects *effects, Usec duration);
/* Does what `result` asks for, as far as that is allowed now, and clears it. */
void effects_obey(Effects *effects, Task *task, Result *result);
void effects_cancel_checks(Effects *effects, const Task *asker);
/* If the running effect has ended, tells its task and the facts, and makes room for the next. */
void effects_conclude(Effects *effects);
void effects_clear(Effects *effects);
