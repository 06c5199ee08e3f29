/* What a stage is, and what it answers.
 *
 * A stage looks at the facts and says what should happen next. It starts nothing: the runner does, if and
 * when it may. So a stage runs again on every change, and must give the same answer until something has
 * happened. */
#pragma once

#include "base/text.h"
#include "cycle/core/events.h"
#include "cycle/core/facts.h"

/* What an effect means for the cycle. The runner goes by this, and never looks into a write. */
typedef enum Deed {
    DEED_NONE,
    TAKES_SLOT, /* It adds this node's slot, created now, to the lock. */
    COMMITS,
    ENDS_CYCLE, /* It is a patch, to which the runner adds every stage's `undo`. */
} Deed;

typedef enum ResultKind {
    DONE, /* On to the next stage. */
    WAIT,
    ACT,    /* Start `effect`. */
    CANCEL, /* Go where the table says, because of `message`. */
    FAIL,   /* The same, and back off. */
} ResultKind;

typedef struct Result {
    ResultKind kind;
    Effect *effect;
    Deed deed;
    Usec wake_in; /* Run again after this long at the latest, or NEVER. */

    Reason reason; /* REASON_NONE leaves the status as it is. */
    char *message;
    Events events; /* With ACT, they are out only once the effect has succeeded. */

    uint64_t checks; /* To start, as CHECK_BITs, unless they have been running since `checks_since`. */
    LocalTime checks_since;
    bool evicts;       /* The drain runs for as long as a stage says so. */
    bool follows_lock; /* Keep the lock current, until the node is idle. */
    bool follows_pods; /* Hear of changes to this node's, for as long as it says so. */
    bool unpaced;      /* Something else bounds how often this write is made. */

    /* For the queue's chores. The first two last for as long as one says so. */
    bool follows_tickets;
    bool leaves_queue;
    bool passes_over; /* The node that is called has not answered. */
} Result;

/* Zeroed when the stage is entered, and when an earlier one interrupts it. */
typedef struct StageState {
    LocalTime entered;
    unsigned succeeded;     /* EFFECT_BIT of its own effect, if that has succeeded since it last ran. */
    const Attempt *attempt; /* Its own last. This outlasts an interruption. */
    uint64_t random;
    void *memory;
} StageState;

typedef Result StageFunction(const Facts *facts, const Settings *settings, StageState *state);
/* Adds to `patch` what takes a stage's change back, going by the cycle record alone. One patch undoes them
 * all, so that no crash leaves a cycle half undone. */
typedef void UndoFunction(const Node *node, NodePatch *patch);

/* Every stage has the same parameters, and few use them all. */
#define STAGE(name)                                                                             \
    Result name([[maybe_unused]] const Facts *facts, [[maybe_unused]] const Settings *settings, \
                [[maybe_unused]] StageState *state)

/* The stage's own struct of `size` bytes, which starts zeroed and may own nothing. */
void *stage_memory(StageState *state, size_t size);

Result done(void);
Result wait_for_change(void);
/* DONE if nothing is left of `duration`. */
Result wait_for(Usec duration);
PRINTF(1) Result cancel_because(const char *format, ...);
PRINTF(1) Result fail_because(const char *format, ...);

/* Waits for the answer to a question put at `since` or later. */
Result ask(Check check, LocalTime since);
/* The same, and says `message` once that has taken a while. */
Result ask_and_tell(const Facts *facts, Check check, LocalTime since, Reason reason, const char *message);
/* The same as `ask`, and asks again `interval` after each answer. */
Result ask_every(const Facts *facts, Check check, LocalTime since, Usec interval);

/* Each gives an effect to fill in. */
Result act(EffectKind kind);
Result write_node(const Facts *facts);
Result write_lock(const Facts *facts);
Result find_other_lock(const char *name);
Result list_evictions(const char *label);
Result list_nodes_for_census(const Facts *facts, const Settings *settings);

/* Each takes `result` and gives it back. A wait that is DONE gets no status. */
PRINTF(3) Result with_status(Result result, Reason reason, const char *format, ...);
Result with_reason(Result result, Reason reason);
Result with_wake(Result result, Usec duration);
/* Adds the questions and the wake of `wait`, which it takes too. */
Result with_wait(Result result, Result wait);

void result_clear(Result *result);
