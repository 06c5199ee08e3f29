/* The process that stands between the agent and a command. It adopts the command's orphans, so that they
 * can be found and killed even if they have left its session. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Makes a supervisor kill its command's group. It must be blocked when the supervisor is forked. */
#define SUPERVISOR_CANCEL_SIGNAL SIGUSR1

/* What happens to the processes that are left when the command has ended. */
typedef enum Orphans {
    ORPHANS_RELEASE, /* They go to init, and the supervisor exits. */
    ORPHANS_WATCH,   /* They live on, and the supervisor exits after the last of them. */
    ORPHANS_KILL,
} Orphans;

typedef struct Supervision {
    /* Runs in the command's process. Returns only with a string constant that says what failed, in errno. */
    const char *(*become_command)(const void *userdata);
    const void *userdata;
    Orphans after_success, after_failure;
    int report_fd;
} Supervision;

/* The first of these on `report_fd` tells how the command ended. */
typedef struct SupervisorReport {
    const char *failure; /* It never ran. Only forks write this, so the pointer is good in the agent too. */
    int failure_errno;
    int wait_status;
    bool watches_orphans;
} SupervisorReport;

/* Call it in a new fork. Other threads may have held locks, so it never allocates. */
_Noreturn void supervisor_run(const Supervision *supervision);
