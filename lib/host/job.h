/* Host jobs: shell scripts that run as transient units of the host's systemd, so they outlive the agent. */
#pragma once

#include "base/collections.h"
#include "host/bus.h"

/* The exit status with which a script says no. */
#define HOST_JOB_REFUSES 3

typedef struct HostJob {
    const char *name;         /* Of its unit, without ".service". */
    const char *script;       /* It finds its own text in the variable `script`. */
    const StrList *arguments; /* These and the script must outlive the call. */
    bool adopts;              /* A job of the same name that is there already counts as this one. */
} HostJob;

/* Runs the job to its end, however long that takes, and leaves no unit behind. A job of the same name that is
 * not adopted gets to end first, so two never run at once. Cancelling the call does not stop the job.
 *
 * YES if it exits 0, NO if it or systemd refuses, and otherwise ERROR. The detail is its last line. */
BusCall *host_job_run(const HostJob *job, AnswerFn *on_answer, void *userdata);
