/* The plugin's loop. It has a handful of sources, so each turn looks at them all. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/loop.h"

#define SLEEP_MAX (1 * HOURS)

typedef struct Source {
    struct pollfd descriptor; /* A timer's is -1, which poll ignores. */
    Usec due;                 /* A listener's is NEVER. */
    void (*fire)(void *userdata);
    ListenerFn *ready;
    void *userdata;
} Source;

struct Timer {
    Source source;
};

struct Listener {
    Source source;
};

/* The one that has run last is last, so that a busy source cannot starve the others. */
static Source **sources;
static size_t source_count;
static int signal_pipe[2];

static void *add_source(Source source)
{
    Source *added = xcalloc(1, sizeof(*added));
    *added = source;
    return *ARRAY_APPEND(sources, source_count, added);
}

static void remove_source(const Source *source)
{
    FOR_EACH (each, sources, source_count)
        if (*each == source) {
            ARRAY_REMOVE(sources, source_count, each);
            return;
        }
}

static void dispatch(Source *source, int events)
{
    remove_source(source);
    ARRAY_APPEND(sources, source_count, source);
    source->due = NEVER;
    if (source->ready)
        source->ready(source->descriptor.fd, events, source->userdata);
    else
        source->fire(source->userdata);
}

/* Runs one callback at most, since that may free any other source. */
static void run_once(void)
{
    CLEANUP(free) struct pollfd *descriptors = xcalloc(source_count, sizeof(*descriptors));
    Usec now = clock_monotonic(), wake_at = now + SLEEP_MAX;
    for (size_t i = 0; i < source_count; i++) {
        descriptors[i] = sources[i]->descriptor;
        wake_at = usec_min(wake_at, usec_max(sources[i]->due, now));
    }
    int milliseconds = (int)((wake_at - now + MILLISECONDS - 1) / MILLISECONDS);
    if (poll(descriptors, (nfds_t)source_count, milliseconds) < 0) {
        ASSERT(errno == EINTR || errno == EAGAIN);
        return;
    }

    now = clock_monotonic();
    for (size_t i = 0; i < source_count; i++)
        if (descriptors[i].revents || sources[i]->due <= now) {
            dispatch(sources[i], descriptors[i].revents);
            return;
        }
}

void loop_run_until(const bool *done)
{
    while (!*done)
        run_once();
}

static void on_signal([[maybe_unused]] int number)
{
    int before = errno;
    /* If the pipe is full, the loop wakes anyway. */
    [[maybe_unused]] ssize_t ignored = write(signal_pipe[1], "", 1);
    errno = before;
}

static void on_signalled(int fd, [[maybe_unused]] int events, void *timer)
{
    char byte;
    if (read(fd, &byte, 1) == 1)
        timer_set(timer, 0);
}

void loop_on_termination(void (*stop)(void *userdata), void *userdata)
{
    ASSERT(pipe_open(signal_pipe) >= 0 && fcntl(signal_pipe[1], F_SETFL, O_NONBLOCK) == 0);
    listener_new(signal_pipe[0], POLLIN, on_signalled, timer_new(stop, userdata));

    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, SIGTERM);
    sigaddset(&action.sa_mask, SIGINT);
    ASSERT(sigaction(SIGTERM, &action, NULL) == 0 && sigaction(SIGINT, &action, NULL) == 0);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

Timer *timer_new(void (*fire)(void *userdata), void *userdata)
{
    return add_source((Source){{.fd = -1}, NEVER, .fire = fire, .userdata = userdata});
}

void timer_set(Timer *timer, Usec monotonic)
{
    timer->source.due = monotonic;
}

void timer_free(Timer *timer)
{
    if (timer)
        remove_source(&timer->source);
    free(timer);
}

Listener *listener_new(int fd, int events, ListenerFn *ready, void *userdata)
{
    return add_source((Source){{fd, (short)events}, NEVER, .ready = ready, .userdata = userdata});
}

void listener_set_events(Listener *listener, int events)
{
    listener->source.descriptor.events = (short)events;
}

void listener_free(Listener *listener)
{
    if (listener)
        remove_source(&listener->source);
    free(listener);
}
