#include "base/loop.h"

#include <signal.h>
#include <sys/random.h>
#include <time.h>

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

void loop_on_termination(sd_event_signal_handler_t stop, void *userdata)
{
    ASSERT(sd_event_add_signal(loop_get(), NULL, SIGTERM, stop, userdata) >= 0);
    ASSERT(sd_event_add_signal(loop_get(), NULL, SIGINT, stop, userdata) >= 0);
}

static Usec read_clock(clockid_t clock)
{
    struct timespec now;
    ASSERT(clock_gettime(clock, &now) == 0);
    return now.tv_sec * SECONDS + now.tv_nsec / 1000;
}

Usec clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

Usec clock_realtime(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t random_u64(void)
{
    uint64_t value;
    /* Early in a boot the kernel may have none to give. Jitter needs spread, not secrecy. */
    if (getrandom(&value, sizeof(value), GRND_NONBLOCK) != sizeof(value))
        value = (uint64_t)clock_realtime() * 0x9e3779b97f4a7c15U;
    return value;
}

Usec jittered(Usec delay)
{
    return delay - (Usec)(random_u64() % (uint64_t)(delay / 2 + 1));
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

void timer_set_after(Timer *timer, Usec delay)
{
    timer_set(timer, delay == NEVER ? NEVER : clock_monotonic() + delay);
}

void timer_free(Timer *timer)
{
    if (!timer)
        return;
    sd_event_source_disable_unref(timer->source);
    free(timer);
}
