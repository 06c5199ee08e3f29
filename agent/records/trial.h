/* A Node's last trial boot. It is part of the history, since it outlasts its cycle. */
#pragma once

#include "records/record.h"

typedef enum TrialState {
    TRIAL_NONE,
    TRIAL_OPEN,      /* From before the host is set up until the verdict. */
    TRIAL_PASSED,    /* Nothing is left on the host, but a failure on probation still sends it back. */
    TRIAL_FAILED,    /* The previous kernel is the default again, and the node has yet to reboot into it. */
    TRIAL_REVERTED,  /* It has, and does not try that kernel again. */
    TRIAL_POSTPONED, /* The same, but the kernel is not to blame or is forgiven, so it gets another try. */
    TRIAL_STUCK,     /* The kernel has failed, and the node cannot go back. */
} TrialState;

typedef struct Trial {
    TrialState state;
    Id kernel, previous;
    Usec cycle; /* That opened it. */
    Id boot_id; /* The boot in which it was opened, or has failed. */
    bool repeated;
    char cause[240];
} Trial;

/* Reads the field "trial" of a record. */
Trial trial_decode(RecordReader *record);
void trial_encode(cJSON *record, const Trial *trial);
