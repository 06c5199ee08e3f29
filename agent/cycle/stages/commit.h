/* The commit: the last checks, and the writes after which nothing interrupts a purpose's middle. */
#pragma once

#include "cycle/core/stage.h"

typedef enum CommitKind {
    COMMIT_FIRST,
    /* In these the cycle record stands in for the slot. */
    COMMIT_AFTER_INSTALL, /* To the reboot that follows it. */
    COMMIT_REPEATED,      /* An earlier process has committed to the reboot. */
} CommitKind;

typedef struct CommitTerms {
    Check first_check, last_check; /* The purpose's own, or CHECK_COUNT for none. */
    Reason reason;                 /* The status to publish before the commit. */
    const char *message;
    CommitKind kind;
    void (*amend)(NodePatch *patch, const Facts *facts); /* Optional. It adds to the write of the record. */
} CommitTerms;

/* DONE if `check` has said yes since then, and CANCEL if it has said anything else. CHECK_COUNT is none. */
Result require_check(const Facts *facts, const Settings *settings, Check check, LocalTime since);

/* DONE when the middle may begin, which the stage must then do at once. It uses the stage's memory. */
Result commit_cycle(const Facts *facts, const Settings *settings, StageState *state,
                    const CommitTerms *terms);
