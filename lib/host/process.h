/* A child process on the loop, with a time limit. SIGCHLD must be blocked. */
#pragma once

#include "base/collections.h"
#include "base/usec.h"

#define PROCESS_OUTPUT_SIZE_MAX ((size_t)2048)
/* The usual folders, then those of Flatcar, snaps and NixOS. */
#define PROCESS_PATH                                                                                       \
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:/snap/bin:/run/current-system/" \
    "sw/bin"

#define PROCESS_SUCCESSES_KEPT 4
#define PROCESS_FAILURES_KEPT 1

typedef struct Process Process;

/* What happens to the processes that a command leaves running, in its session or outside it. */
typedef enum Leftovers {
    LEFTOVERS_KEEP,
    /* They live on, so that the command can start a daemon. But they are killed while the leftovers of
     * PROCESS_SUCCESSES_KEPT earlier runs still live, or after a failure those of PROCESS_FAILURES_KEPT
     * failed runs. Runs count together if their arguments and environment are equal. */
    LEFTOVERS_LIMIT,
    LEFTOVERS_KILL,
} Leftovers;

/* Lives only during the callback. */
typedef struct ProcessResult {
    bool started;        /* False only if the program certainly never ran. */
    int exit_code;       /* -1 when it did not exit by itself. */
    const char *output;  /* The end of its standard output and error, as they came. */
    const char *summary; /* One line that names the program and says what happened, without the output. */
} ProcessResult;

typedef void ProcessFn(const ProcessResult *result, void *userdata);

typedef struct ProcessRequest {
    const StrList *argv;        /* A program without a slash is looked for on PROCESS_PATH. */
    const StrList *environment; /* All of it but PATH. */
    Usec timeout;
    Leftovers leftovers;
    bool find_only; /* Exit 0 in place of running the program. */
    /* Runs first in the child, so it must be async-signal-safe. Gives NULL, or sets errno and gives a
     * string constant that says what failed. */
    const char *(*prepare)(void);
    const char *refusal; /* Fail for this reason, without a child. */
    /* Runs once, from the loop, never from within process_start. The process is gone by then. */
    ProcessFn *done;
    void *userdata;
} ProcessRequest;

/* The child leads a session of its own. At the time limit its whole group is killed, and `leftovers`
 * applies to the rest. */
Process *process_start(const ProcessRequest *request);
/* Kills the group. No callback follows. Accepts NULL. */
void process_cancel(Process *process);
