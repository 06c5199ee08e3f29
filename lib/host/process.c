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

/* What a pipe holds, so one read empties it. */
#define PIPE_SIZE ((size_t)64 * 1024)
#define OLD_KERNEL_DESCRIPTORS_MAX 1024

/* From a child that never became the program. It is a fork, so the pointer is good here too. */
typedef struct Setback {
    const char *what;
    int cause;
} Setback;

struct Process {
    char *program;
    Usec timeout;
    bool find_only;
    ProcessFn *done;
    void *userdata;

    pid_t pid; /* 0 when there is no child to kill. */
    int output_fd, setback_fd;
    sd_event_source *exit_source, *output_source;
    Timer *timer;
    Buffer output;
    char summary[512];
};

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
static const char *become_program(const ProcessRequest *request, char **environment, int output_fd)
{
    setsid();
    reset_signals();
    int null = open("/dev/null", O_RDONLY);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(output_fd, STDOUT_FILENO) < 0 ||
        dup2(output_fd, STDERR_FILENO) < 0)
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
    execvpe(path, request->argv->items, environment);
    return "cannot execute it or its interpreter";
}

static int on_abandoned_exit(sd_event_source *source, [[maybe_unused]] const siginfo_t *info,
                             [[maybe_unused]] void *userdata)
{
    sd_event_source_unref(source);
    return 0;
}

void process_cancel(Process *process)
{
    if (!process)
        return;
    sd_event_source_disable_unref(process->exit_source);
    sd_event_source_disable_unref(process->output_source);
    if (process->pid > 0) {
        /* The child first: it may not have made its group yet. */
        kill(process->pid, SIGKILL);
        kill(-process->pid, SIGKILL);
        /* One that hangs in the kernel dies late or never, so the loop reaps it. */
        sd_event_source *reaper;
        sd_event_add_child(loop_get(), &reaper, process->pid, WEXITED, on_abandoned_exit, NULL);
    }
    if (process->output_fd >= 0)
        close(process->output_fd);
    if (process->setback_fd >= 0)
        close(process->setback_fd);
    timer_free(process->timer);
    buffer_clear(&process->output);
    free(process->program);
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

static int on_exit_of_child([[maybe_unused]] sd_event_source *source, const siginfo_t *info, void *userdata)
{
    Process *process = userdata;
    process->pid = 0;
    Setback setback;
    if (read(process->setback_fd, &setback, sizeof(setback)) == sizeof(setback)) {
        TEXT_FORMAT(process->summary, "did not start: %s: %s", setback.what, strerror(setback.cause));
        finish(process, false, -1);
    } else if (info->si_code != CLD_EXITED) {
        TEXT_FORMAT(process->summary, "was killed by signal %d", info->si_status);
        finish(process, true, -1);
    } else {
        if (process->find_only)
            TEXT_COPY(process->summary, "can be run");
        else
            TEXT_FORMAT(process->summary, "exited with status %d", info->si_status);
        finish(process, true, info->si_status);
    }
    return 0;
}

/* The time limit, or at once the news that there is no child. */
static void on_timer(void *userdata)
{
    Process *process = userdata;
    if (!process->summary[0])
        TEXT_FORMAT(process->summary, "was killed after %s", duration_text(process->timeout).text);
    finish(process, process->pid > 0, -1);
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

static int spawn(Process *process, const ProcessRequest *request)
{
    CLEAR(strlist_clear) StrList environment = {0};
    strlist_add(&environment, "PATH=" PROCESS_PATH);
    for (size_t i = 0; request->environment && i < request->environment->count; i++)
        strlist_add(&environment, request->environment->items[i]);

    int output_fd = open_pipe(&process->output_fd);
    int setback_fd = output_fd < 0 ? -1 : open_pipe(&process->setback_fd);
    pid_t pid = setback_fd < 0 ? -1 : fork();
    if (pid == 0) {
        Setback setback = {.what = become_program(request, environment.items, output_fd)};
        setback.cause = errno;
        _exit(write(setback_fd, &setback, sizeof(setback)) < 0 ? 126 : 127);
    }
    int r = pid < 0 ? -errno : 0;
    if (output_fd >= 0)
        close(output_fd);
    if (setback_fd >= 0)
        close(setback_fd);
    if (r < 0)
        return r;

    process->pid = pid;
    r = sd_event_add_child(loop_get(), &process->exit_source, pid, WEXITED, on_exit_of_child, process);
    if (r < 0)
        return r;
    return sd_event_add_io(loop_get(), &process->output_source, process->output_fd, EPOLLIN, on_output,
                           process);
}

Process *process_start(const ProcessRequest *request)
{
    ASSERT(request->argv->count > 0 && request->timeout > 0);
    char program[256];
    TEXT_COPY(program, request->argv->items[0]);
    Process *process = xcalloc(1, sizeof(*process));
    *process = (Process){
        .program = xstrdup(program),
        .timeout = request->timeout,
        .find_only = request->find_only,
        .done = request->done,
        .userdata = request->userdata,
        .output_fd = -1,
        .setback_fd = -1,
        .timer = timer_new(on_timer, process),
    };

    int r = request->refusal ? -EPERM : spawn(process, request);
    if (r < 0)
        TEXT_FORMAT(process->summary, "%s: %s", process->pid > 0 ? "cannot be watched" : "did not start",
                    request->refusal ? request->refusal : strerror(-r));
    timer_set_after(process->timer, r < 0 ? 0 : request->timeout);
    return process;
}
