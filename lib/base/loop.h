/* Clocks, chance and timers on the thread's default sd-event loop. */
#pragma once

#include <systemd/sd-event.h>

#include "base/usec.h"

/* The one loop of the process, made on first use. */
sd_event *loop_get(void);
/* Runs the loop until *done is true. */
void loop_run_until(const bool *done);
/* Runs `stop` on SIGTERM and SIGINT, which must be blocked. */
void loop_on_termination(sd_event_signal_handler_t stop, void *userdata);

Usec clock_monotonic(void);
Usec clock_realtime(void);

uint64_t random_u64(void);
/* Between half of `delay` and all of it. */
Usec jittered(Usec delay);

/* A one-shot timer. Its callback may set it again or free it. */
typedef struct Timer Timer;
Timer *timer_new(void (*fire)(void *userdata), void *userdata);
/* `monotonic` may be in the past, or NEVER to stop the timer. */
void timer_set(Timer *timer, Usec monotonic);
void timer_set_after(Timer *timer, Usec delay);
void timer_free(Timer *timer);
DEFINE_CLEANUP(Timer, timer_free)
