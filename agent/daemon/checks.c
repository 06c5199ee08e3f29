#include "daemon/checks.h"

#include "checks/table.h"

/* How long Events and notifications may keep a reboot waiting. */
#define ANNOUNCE_WITHIN (5 * SECONDS)

static void on_answer(Answer answer, const char *detail, void *userdata)
{
    RunningCheck *running = userdata;
    running->number = 0;
    cycle_answer(running->daemon->cycle, running->check, answer, detail);
    daemon_step_soon(running->daemon);
}

static void on_probe(ProbeResult *result, void *userdata)
{
    RunningCheck *running = userdata;
    running->probe = NULL;
    if (result->answer != ANSWER_ERROR)
        cycle_saw(running->daemon->cycle, running->check, &result->seen);
    if (running->check == CHECK_POOL && result->answer == ANSWER_YES)
        cycle_saw_pool_size(running->daemon->cycle, result->pool_size);
    on_answer(result->answer, result->detail, running);
}

static void on_drain_report(const DrainReport *report, void *userdata)
{
    Daemon *daemon = userdata;
    cycle_saw_drain(daemon->cycle, report);
    daemon_step_soon(daemon);
}

static void on_announcing_over(void *userdata)
{
    on_answer(ANSWER_YES, "", userdata);
}

void checks_on_announced(void *userdata)
{
    Daemon *daemon = userdata;
    daemon_step_soon(daemon);
    if (daemon->checks[CHECK_ANNOUNCED].number && kube_events_are_idle(daemon->events) &&
        notifier_is_idle(daemon->notifier))
        timer_set_after(daemon->announcing, 0);
}

static void stop(Daemon *daemon, RunningCheck *running)
{
    running->number = 0;
    probe_cancel(TAKE(running->probe));
    if (running->check == CHECK_ANNOUNCED)
        timer_set(daemon->announcing, NEVER);
    if (running->check == CHECK_DRAINED && daemon->drain)
        drain_verify(daemon->drain, NULL, NULL);
}

static void start(Daemon *daemon, RunningCheck *running, unsigned number)
{
    running->number = number;
    if (running->check == CHECK_ANNOUNCED) {
        timer_set_after(daemon->announcing, ANNOUNCE_WITHIN);
        checks_on_announced(daemon);
    } else if (running->check == CHECK_DRAINED) {
        if (!daemon->drain)
            daemon->survey = drain_new(cycle_settings(daemon->cycle), daemon->site.kube, NULL, NULL);
        drain_verify(daemon->drain ? daemon->drain : daemon->survey, on_answer, running);
    } else {
        running->probe =
            probe_start_check(&daemon->site, running->check,
                              cycle_check_subjects(daemon->cycle, running->check), on_probe, running);
    }
}

void checks_follow(Daemon *daemon, const Step *step)
{
    RunningCheck *drained = &daemon->checks[CHECK_DRAINED];
    if (step->evict != (daemon->drain != NULL)) {
        stop(daemon, drained);
        drain_free(daemon->drain);
        daemon->drain =
            step->evict ? drain_new(cycle_settings(daemon->cycle), daemon->site.kube, on_drain_report, daemon)
                        : NULL;
    }
    if (daemon->drain)
        drain_set_terms(daemon->drain, cycle_drain_terms(daemon->cycle));
    if (!drained->number || drained->number != step->check_numbers[CHECK_DRAINED])
        drain_free(TAKE(daemon->survey));

    FOR_EACH (running, daemon->checks, CHECK_COUNT) {
        unsigned number = step->check_numbers[running->check];
        if (running->number == number)
            continue;
        stop(daemon, running);
        if (number)
            start(daemon, running, number);
    }
}

void checks_open(Daemon *daemon)
{
    for (Check check = 0; check < CHECK_COUNT; check++)
        daemon->checks[check] = (RunningCheck){.daemon = daemon, .check = check};
    daemon->announcing = timer_new(on_announcing_over, &daemon->checks[CHECK_ANNOUNCED]);
}

void checks_close(Daemon *daemon)
{
    FOR_EACH (running, daemon->checks, CHECK_COUNT)
        probe_cancel(running->probe);
    drain_free(daemon->drain);
    drain_free(daemon->survey);
    timer_free(daemon->announcing);
}
