#include "host/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define OLD_KERNEL_DESCRIPTORS_MAX 1024

static void send_report(int fd, const SupervisorReport *report)
{
    /* It fails if the agent has cancelled the command, and then nobody needs to know. */
    [[maybe_unused]] ssize_t ignored = write(fd, report, sizeof(*report));
}

static _Noreturn void fail_to_start(int report_fd, const char *failure)
{
    send_report(report_fd, &(SupervisorReport){.failure = failure, .failure_errno = errno});
    _exit(EXIT_FAILURE);
}

/* A supervisor may outlive the agent, and must not keep its port or its connections open. */
static int close_all_but(int fd)
{
    dup2(fd, 0);
    if (close_range(1, UINT_MAX, 0) < 0)
        for (int other = 1; other < OLD_KERNEL_DESCRIPTORS_MAX; other++)
            close(other);
    return 0;
}

/* Gives the command's wait status, and reaps orphans meanwhile. */
static int await_command(pid_t command, const sigset_t *signals)
{
    for (;;) {
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == command)
                return status;
        if (sigwaitinfo(signals, NULL) == SUPERVISOR_CANCEL_SIGNAL) {
            /* The command first: it may not have made its group yet. */
            kill(command, SIGKILL);
            kill(-command, SIGKILL);
        }
    }
}

/* Reaps the children that have ended. Gives whether any is left. */
static bool reap_ended(void)
{
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

/* Gives whether any was signalled. A child's ID cannot be reused until it is reaped, so no stranger is hit.
 */
static bool kill_children(void)
{
    int fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool killed = false;
    pid_t child = 0;
    char list[4096]; /* Numbers, each followed by a space. */
    for (ssize_t length; (length = read(fd, list, sizeof(list))) > 0;)
        for (ssize_t i = 0; i < length; i++) {
            if (list[i] != ' ') {
                child = child * 10 + (list[i] - '0');
            } else if (child > 0) {
                killed |= kill(child, SIGKILL) == 0;
                child = 0;
            }
        }
    close(fd);
    return killed;
}

static void kill_orphans(pid_t command)
{
    /* This much works on a kernel that lists no children. */
    kill(-command, SIGKILL);
    /* Each death may hand over another generation. */
    while (reap_ended() && kill_children())
        wait(NULL);
}

_Noreturn void supervisor_run(const Supervision *supervision)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SUPERVISOR_CANCEL_SIGNAL);

    setsid();
    prctl(PR_SET_NAME, "rota-supervisor");
    if (supervision->after_success != ORPHANS_RELEASE || supervision->after_failure != ORPHANS_RELEASE)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t command = fork();
    if (command < 0)
        fail_to_start(supervision->report_fd, "cannot fork");
    if (command == 0)
        fail_to_start(supervision->report_fd, supervision->become_command(supervision->userdata));

    int report_fd = close_all_but(supervision->report_fd);
    int status = await_command(command, &signals);
    Orphans orphans = !reap_ended() ? ORPHANS_RELEASE
                      : status == 0 ? supervision->after_success
                                    : supervision->after_failure;
    /* Before the killing, which an orphan that hangs in the kernel would hold up. */
    send_report(report_fd,
                &(SupervisorReport){.wait_status = status, .watches_orphans = orphans == ORPHANS_WATCH});
    if (orphans == ORPHANS_KILL)
        kill_orphans(command);
    while (orphans == ORPHANS_WATCH && wait(NULL) > 0)
        continue;
    _exit(EXIT_SUCCESS);
}
