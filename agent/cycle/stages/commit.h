/* The commit: the last checks, and the writes after which nothing interrupts a purpose's middle. */
#pragma once

#include "cycle/core/stage.h"

typedef struct CommitTerms {
    Check first_check, last_check; /* The purpose's own, or CHECK_COUNT for none. */
    Reason reason;                 /* The status to publish before the commit. */
    const char *message;
    bool repeated; /* An earlier process has committed, so the cycle record stands in for the slot. */
} CommitTerms;

/* DONE when the middle may begin, which the stage must then do at once. It uses the stage's memory. */
Result commit_cycle(const Facts *facts, const Settings *settings, StageState *state,
                    const CommitTerms *terms);
