#include "host/process.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/text.h"
#include "host/supervisor.h"
#include "loop/sd_event.h"

/* What a pipe holds, so one read empties it. */
#define PIPE_SIZE ((size_t)64 * 1024)
#define OLD_KERNEL_DESCRIPTORS_MAX 1024

struct Process {
    char *program;
    char *identity; /* Equal for runs of the same command. */
    Usec timeout;
    bool find_only;
    ProcessFn *done;
    void *userdata;

    /* 0 if there is none. It is not reaped while the Process lives, so the ID stays good. */
    pid_t supervisor;
    bool succeeded, may_leave_orphans;
    int output_fd, report_fd;
    sd_event_source *report_source, *output_source;
    Timer *timer;
    Buffer output;
    char summary[512];
};

/* A run that has ended, and whose supervisor has yet to exit. */
typedef struct EndedRun {
    char *identity; /* NULL if it left nothing running. */
    bool succeeded;
    struct EndedRun *next;
} EndedRun;

/* Children belong to the whole program, as the loop does. */
static EndedRun *ended_runs;

/* What the command's process needs between fork and exec. */
typedef struct Launch {
    const ProcessRequest *request;
    char **environment;
    int output_fd;
} Launch;

static bool is_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    errno = EACCES;
    return S_ISREG(status.st_mode) && (status.st_mode & 0111);
}

static const char *find_program(const char *program, char path[PATH_MAX])
{
    if (strchr(program, '/'))
        return is_executable(program) ? program : NULL;
    for (const char *folder = PROCESS_PATH; *folder && strlen(program) <= NAME_MAX;) {
        size_t length = strcspn(folder, ":");
        stpcpy(stpcpy(mempcpy(path, folder, length), "/"), program);
        if (is_executable(path))
            return path;
        folder += length + (folder[length] == ':');
    }
    errno = ENOENT;
    return NULL;
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns only with what failed. Other threads may hold locks, so nothing here allocates. */
static const char *become_program(const void *userdata)
{
    const Launch *launch = userdata;
    const ProcessRequest *request = launch->request;
    setsid();
    reset_signals();
    int null = open("/dev/null", O_RDONLY);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(launch->output_fd, STDOUT_FILENO) < 0 ||
        dup2(launch->output_fd, STDERR_FILENO) < 0)
        return "cannot set up its input and output";
    /* libcurl's sockets would stay open. */
    if (close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC) < 0)
        for (int fd = STDERR_FILENO + 1; fd < OLD_KERNEL_DESCRIPTORS_MAX; fd++)
            fcntl(fd, F_SETFD, FD_CLOEXEC);

    const char *failure = request->prepare ? request->prepare() : NULL;
    if (failure)
        return failure;
    char buffer[PATH_MAX];
    const char *path = find_program(request->argv->items[0], buffer);
    if (!path)
        return "no such program can be run";
    if (request->find_only)
        _exit(0);
    /* Unlike execve, this hands a script with no #! line to the shell. */
    execvpe(path, request->argv->items, launch->environment);
    return "cannot execute it or its interpreter";
}

static void forget_run(EndedRun *run)
{
    EndedRun **link = &ended_runs;
    while (*link != run)
        link = &(*link)->next;
    *link = run->next;
    free(run->identity);
    free(run);
}

static int on_supervisor_exit(sd_event_source *source, [[maybe_unused]] const siginfo_t *info, void *run)
{
    forget_run(run);
    sd_event_source_unref(source);
    return 0;
}

/* The supervisor lasts as long as the orphans, or as a command that hangs in the kernel. */
static void reap_later(Process *process)
{
    EndedRun *run = xcalloc(1, sizeof(*run));
    *run = (EndedRun){.identity = process->may_leave_orphans ? TAKE(process->identity) : NULL,
                      .succeeded = process->succeeded,
                      .next = ended_runs};
    ended_runs = run;
    sd_event_source *source;
    if (sd_event_add_child(loop_get(), &source, process->supervisor, WEXITED, on_supervisor_exit, run) < 0)
        forget_run(run);
}

static Orphans choose_orphans(Leftovers leftovers, const char *identity, bool succeeded)
{
    if (leftovers != LEFTOVERS_LIMIT)
        return leftovers == LEFTOVERS_KEEP ? ORPHANS_RELEASE : ORPHANS_KILL;
    int living = 0;
    for (const EndedRun *run = ended_runs; run; run = run->next)
        living += run->succeeded == succeeded && streq(run->identity, identity);
    return living < (succeeded ? PROCESS_SUCCESSES_KEPT : PROCESS_FAILURES_KEPT) ? ORPHANS_WATCH
                                                                                 : ORPHANS_KILL;
}

void process_cancel(Process *process)
{
    if (!process)
        return;
    sd_event_source_disable_unref(process->report_source);
    sd_event_source_disable_unref(process->output_source);
    if (process->supervisor > 0) {
        /* It ignores this once the command has ended. */
        kill(process->supervisor, SUPERVISOR_CANCEL_SIGNAL);
        reap_later(process);
    }
    if (process->output_fd >= 0)
        close(process->output_fd);
    if (process->report_fd >= 0)
        close(process->report_fd);
    timer_free(process->timer);
    buffer_clear(&process->output);
    free(process->program);
    free(process->identity);
    free(process);
}

/* False at the end of the output. */
static bool read_output(Process *process)
{
    CLEANUP(free) char *chunk = xcalloc(1, PIPE_SIZE);
    ssize_t length = read(process->output_fd, chunk, PIPE_SIZE);
    if (length <= 0)
        return length < 0 && errno == EAGAIN;
    for (ssize_t i = 0; i < length; i++)
        if (!chunk[i])
            chunk[i] = ' ';

    Buffer *output = &process->output;
    buffer_add(output, chunk, (size_t)length);
    if (output->length > PROCESS_OUTPUT_SIZE_MAX) {
        memmove(output->data, output->data + output->length - PROCESS_OUTPUT_SIZE_MAX,
                PROCESS_OUTPUT_SIZE_MAX + 1);
        output->length = PROCESS_OUTPUT_SIZE_MAX;
    }
    return true;
}

static int on_output(sd_event_source *source, [[maybe_unused]] int fd, [[maybe_unused]] uint32_t events,
                     void *userdata)
{
    return read_output(userdata) ? 0 : sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

/* It does not wait for the end of the output, which a background process may hold open. */
static void finish(Process *process, bool started, int exit_code)
{
    if (started)
        read_output(process);
    CLEANUP(free) char *output = buffer_take(&process->output);
    CLEANUP(free) char *summary = xasprintf("%s %s", process->program, process->summary);
    ProcessFn *done = process->done;
    void *userdata = process->userdata;
    process_cancel(process);
    done(&(ProcessResult){started, exit_code, text_trim(output), summary}, userdata);
}

static int on_report([[maybe_unused]] sd_event_source *source, int fd, [[maybe_unused]] uint32_t events,
                     void *userdata)
{
    Process *process = userdata;
    SupervisorReport report;
    if (read(fd, &report, sizeof(report)) != sizeof(report)) {
        TEXT_COPY(process->summary, "has no known result: its supervisor was killed");
        finish(process, true, -1);
        return 0;
    }
    process->may_leave_orphans = report.watches_orphans;
    process->succeeded = !report.failure && report.wait_status == 0;
    if (report.failure) {
        TEXT_FORMAT(process->summary, "did not start: %s: %s", report.failure,
                    strerror(report.failure_errno));
        finish(process, false, -1);
    } else if (!WIFEXITED(report.wait_status)) {
        TEXT_FORMAT(process->summary, "was killed by signal %d", WTERMSIG(report.wait_status));
        finish(process, true, -1);
    } else {
        if (process->find_only)
            TEXT_COPY(process->summary, "can be run");
        else
            TEXT_FORMAT(process->summary, "exited with status %d", WEXITSTATUS(report.wait_status));
        finish(process, true, WEXITSTATUS(report.wait_status));
    }
    return 0;
}

/* The time limit, or at once if there is no child. */
static void on_timer(void *userdata)
{
    Process *process = userdata;
    if (!process->summary[0])
        TEXT_FORMAT(process->summary, "was killed after %s", duration_text(process->timeout).text);
    finish(process, process->supervisor > 0, -1);
}

/* Gives the end to write to. Only the end to read from is non-blocking. */
static int open_pipe(int *ret_read_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *ret_read_fd = ends[0];
    return ends[1];
}

static pid_t fork_supervisor(const Supervision *supervision)
{
    sigset_t cancel, usual;
    sigemptyset(&cancel);
    sigaddset(&cancel, SUPERVISOR_CANCEL_SIGNAL);
    sigprocmask(SIG_BLOCK, &cancel, &usual);
    pid_t pid = fork();
    if (pid == 0)
        supervisor_run(supervision);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return pid;
}

static int spawn(Process *process, const ProcessRequest *request)
{
    CLEAR(strlist_clear) StrList environment = {0};
    strlist_add(&environment, "PATH=" PROCESS_PATH);
    for (size_t i = 0; request->environment && i < request->environment->count; i++)
        strlist_add(&environment, request->environment->items[i]);

    int output_fd = open_pipe(&process->output_fd);
    int report_fd = output_fd < 0 ? -1 : open_pipe(&process->report_fd);
    const Supervision supervision = {
        .become_command = become_program,
        .userdata = &(Launch){request, environment.items, output_fd},
        .after_success = choose_orphans(request->leftovers, process->identity, true),
        .after_failure = choose_orphans(request->leftovers, process->identity, false),
        .report_fd = report_fd,
    };
    pid_t pid = report_fd < 0 ? -1 : fork_supervisor(&supervision);
    int r = pid < 0 ? -errno : 0;
    if (output_fd >= 0)
        close(output_fd);
    if (report_fd >= 0)
        close(report_fd);
    if (r < 0)
        return r;

    process->supervisor = pid;
    r = sd_event_add_io(loop_get(), &process->report_source, process->report_fd, EPOLLIN, on_report, process);
    if (r < 0)
        return r;
    return sd_event_add_io(loop_get(), &process->output_source, process->output_fd, EPOLLIN, on_output,
                           process);
}

static char *identify(const ProcessRequest *request)
{
    Buffer identity = {0};
    FOR_EACH (word, request->argv->items, request->argv->count)
        buffer_printf(&identity, "%s\n", *word);
    for (size_t i = 0; request->environment && i < request->environment->count; i++)
        buffer_printf(&identity, "%s\n", request->environment->items[i]);
    return buffer_take(&identity);
}

Process *process_start(const ProcessRequest *request)
{
    ASSERT(request->argv->count > 0 && request->timeout > 0);
    char program[256];
    TEXT_COPY(program, request->argv->items[0]);
    Process *process = xcalloc(1, sizeof(*process));
    *process = (Process){
        .program = xstrdup(program),
        .identity = identify(request),
        .may_leave_orphans = true,
        .timeout = request->timeout,
        .find_only = request->find_only,
        .done = request->done,
        .userdata = request->userdata,
        .output_fd = -1,
        .report_fd = -1,
        .timer = timer_new(on_timer, process),
    };

    int r = request->refusal ? -EPERM : spawn(process, request);
    if (r < 0)
        TEXT_FORMAT(process->summary, "%s: %s",
                    process->supervisor > 0 ? "cannot be watched" : "did not start",
                    request->refusal ? request->refusal : strerror(-r));
    timer_set_after(process->timer, r < 0 ? 0 : request->timeout);
    return process;
}
