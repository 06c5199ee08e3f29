/* The agent's loop. */
#include "loop/sd_event.h"

#include <signal.h>

#include "base/loop.h"

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLERR == EPOLLERR && POLLHUP == EPOLLHUP,
               "events are passed on as they are");

struct Listener {
    sd_event_source *source;
    ListenerFn *ready;
    void *userdata;
};

struct Timer {
    sd_event_source *source;
    void (*fire)(void *userdata);
    void *userdata;
};

sd_event *loop_get(void)
{
    static sd_event *loop;
    if (!loop)
        ASSERT(sd_event_default(&loop) >= 0);
    return loop;
}

void loop_run_until(const bool *done)
{
    while (!*done)
        ASSERT(sd_event_run(loop_get(), UINT64_MAX) >= 0);
}

typedef struct Termination {
    void (*stop)(void *userdata);
    void *userdata;
} Termination;

static int on_signal([[maybe_unused]] sd_event_source *source,
                     [[maybe_unused]] const struct signalfd_siginfo *info, void *userdata)
{
    const Termination *termination = userdata;
    termination->stop(termination->userdata);
    return 0;
}

void loop_on_termination(void (*stop)(void *userdata), void *userdata)
{
    static Termination termination;
    termination = (Termination){stop, userdata};
    ASSERT(sd_event_add_signal(loop_get(), NULL, SIGTERM, on_signal, &termination) >= 0);
    ASSERT(sd_event_add_signal(loop_get(), NULL, SIGINT, on_signal, &termination) >= 0);
}

static int on_time([[maybe_unused]] sd_event_source *source, [[maybe_unused]] uint64_t now, void *userdata)
{
    Timer *timer = userdata;
    timer->fire(timer->userdata);
    return 0;
}

Timer *timer_new(void (*fire)(void *userdata), void *userdata)
{
    Timer *timer = xcalloc(1, sizeof(*timer));
    *timer = (Timer){.fire = fire, .userdata = userdata};
    /* An accuracy of 0 would mean 250 ms. */
    ASSERT(sd_event_add_time(loop_get(), &timer->source, CLOCK_MONOTONIC, UINT64_MAX, 1, on_time, timer) >=
           0);
    timer_set(timer, NEVER);
    return timer;
}

void timer_set(Timer *timer, Usec monotonic)
{
    if (monotonic != NEVER)
        ASSERT(sd_event_source_set_time(timer->source, (uint64_t)usec_max(monotonic, 0)) >= 0);
    ASSERT(sd_event_source_set_enabled(timer->source, monotonic == NEVER ? SD_EVENT_OFF : SD_EVENT_ONESHOT) >=
           0);
}

void timer_free(Timer *timer)
{
    if (!timer)
        return;
    sd_event_source_disable_unref(timer->source);
    free(timer);
}

static int on_io([[maybe_unused]] sd_event_source *source, int fd, uint32_t events, void *userdata)
{
    const Listener *listener = userdata;
    listener->ready(fd, (int)events, listener->userdata);
    return 0;
}

Listener *listener_new(int fd, int events, ListenerFn *ready, void *userdata)
{
    CLEANUP(free) Listener *listener = xcalloc(1, sizeof(*listener));
    *listener = (Listener){.ready = ready, .userdata = userdata};
    if (sd_event_add_io(loop_get(), &listener->source, fd, (uint32_t)events, on_io, listener) < 0)
        return NULL;
    return TAKE(listener);
}

void listener_set_events(Listener *listener, int events)
{
    sd_event_source_set_io_events(listener->source, (uint32_t)events);
}

void listener_free(Listener *listener)
{
    if (!listener)
        return;
    sd_event_source_disable_unref(listener->source);
    free(listener);
}
