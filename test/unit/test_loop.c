/* Built once with each loop, since the code above them must not notice which it has. */
#include "unit.h"

#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"

static void set_true(void *flag)
{
    *(bool *)flag = true;
}

TEST(a_timer_fires_once_and_not_early_or_when_stopped)
{
    bool fired = false, stopped_fired = false, later_fired = false;
    CLEANUP(timer_free) Timer *timer = timer_new(set_true, &fired);
    CLEANUP(timer_free) Timer *stopped = timer_new(set_true, &stopped_fired);
    CLEANUP(timer_free) Timer *later = timer_new(set_true, &later_fired);
    Usec due = clock_monotonic() + 5 * MILLISECONDS;
    timer_set(timer, due);
    timer_set(stopped, 0);
    timer_set(stopped, NEVER);
    loop_run_until(&fired);
    assert_true(clock_monotonic() >= due);

    fired = false;
    timer_set_after(later, 5 * MILLISECONDS);
    loop_run_until(&later_fired);
    assert_false(fired || stopped_fired);
}

typedef struct Rivals {
    Listener *listeners[2];
    int calls;
    bool done;
} Rivals;

static void free_both([[maybe_unused]] int fd, int events, void *userdata)
{
    Rivals *rivals = userdata;
    assert_true(events & POLLOUT);
    rivals->calls++;
    listener_free(rivals->listeners[0]);
    listener_free(rivals->listeners[1]);
}

TEST(a_callback_may_free_a_listener_that_is_ready_too)
{
    int one[2] = {0}, other[2] = {0};
    assert_true(pipe_open(one) >= 0 && pipe_open(other) >= 0);
    Rivals rivals = {0};
    rivals.listeners[0] = listener_new(one[1], POLLOUT, free_both, &rivals);
    rivals.listeners[1] = listener_new(other[1], POLLIN, free_both, &rivals);
    listener_set_events(rivals.listeners[1], POLLOUT);
    CLEANUP(timer_free) Timer *timer = timer_new(set_true, &rivals.done);
    while (rivals.calls == 0) {
        rivals.done = false;
        timer_set_after(timer, 5 * MILLISECONDS);
        loop_run_until(&rivals.done);
    }
    assert_int_equal(rivals.calls, 1);
}

static void count_call([[maybe_unused]] int fd, [[maybe_unused]] int events, void *calls)
{
    assert_true(++*(int *)calls < 1000);
}

TEST(a_busy_descriptor_keeps_no_signal_waiting)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int ends[2], calls = 0;
    assert_true(pipe_open(ends) >= 0);
    Listener *busy = listener_new(ends[1], POLLOUT, count_call, &calls);
    static bool stopped;
    loop_on_termination(set_true, &stopped);

    raise(SIGTERM);
    loop_run_until(&stopped);
    listener_free(busy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timer_fires_once_and_not_early_or_when_stopped),
        cmocka_unit_test(a_callback_may_free_a_listener_that_is_ready_too),
        cmocka_unit_test(a_busy_descriptor_keeps_no_signal_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
