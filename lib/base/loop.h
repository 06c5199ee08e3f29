/* The one event loop of the process. A program links one of the two in lib/loop: the agent that on sd-event,
 * which also drives its bus and its children, and the plugin that on poll. */
#pragma once

#include <poll.h>

#include "base/clock.h"

/* Runs the loop until *done is true. */
void loop_run_until(const bool *done);
/* Runs `stop` on SIGTERM and SIGINT, which must be blocked. Call it once. */
void loop_on_termination(void (*stop)(void *userdata), void *userdata);

/* A one-shot timer. Its callback may set it again or free it. */
typedef struct Timer Timer;
Timer *timer_new(void (*fire)(void *userdata), void *userdata);
/* `monotonic` may be in the past, or NEVER to stop the timer. */
void timer_set(Timer *timer, Usec monotonic);
void timer_free(Timer *timer);
DEFINE_CLEANUP(Timer, timer_free)

static inline void timer_set_after(Timer *timer, Usec delay)
{
    timer_set(timer, delay == NEVER ? NEVER : clock_monotonic() + delay);
}

/* Calls back for as long as a descriptor is ready. Events are those of poll. The callback may free it. */
typedef struct Listener Listener;
typedef void ListenerFn(int fd, int events, void *userdata);
/* NULL if the kernel refuses. */
Listener *listener_new(int fd, int events, ListenerFn *ready, void *userdata);
void listener_set_events(Listener *listener, int events);
/* Leaves the descriptor open. Accepts NULL. */
void listener_free(Listener *listener);
