#include "daemon/daemon.h"

#include "base/platform.h"
#include "checks/table.h"
#include "checks/trial_boot.h"
#include "cycle/core/trial.h"
#include "daemon/checks.h"
#include "daemon/effects.h"
#include "daemon/publisher.h"
#include "daemon/reports.h"
#include "daemon/routes.h"
#include "daemon/watches.h"
#include "host/boot.h"
#include "host/capabilities.h"

/* Time for the last Events and notifications. It is short, because the host may be shutting down. */
#define STOP_WITHIN (3 * SECONDS)

static void follow(Daemon *daemon, const Step *step)
{
    checks_follow(daemon, step);
    watches_follow(daemon, step);
    if (step->effect)
        effects_start(daemon, step->effect);
}

static bool all_is_told(const Daemon *daemon)
{
    return !daemon->writing && !daemon->stopping_timer && kube_events_are_idle(daemon->events) &&
           notifier_is_idle(daemon->notifier);
}

static void step(void *userdata)
{
    Daemon *daemon = userdata;
    const Step *next = cycle_step(daemon->cycle, (Instant){clock_monotonic(), kube_now(daemon->site.kube)});
    timer_set(daemon->next_step, next->wake_at);

    report_changes(daemon);
    if (!daemon->grace)
        follow(daemon, next);
    daemon->done |= (next->exit || daemon->grace) && all_is_told(daemon);
}

static void on_grace_over(void *userdata)
{
    Daemon *daemon = userdata;
    log_warning("the last Events or notifications may not have arrived");
    daemon->done = true;
}

static void on_timer_stopped(ProbeResult *result, void *userdata)
{
    Daemon *daemon = userdata;
    daemon->stopping_timer = NULL;
    if (result->answer != ANSWER_YES)
        log_warning("cannot stop the host's timer of the trial boot: %s", result->detail);
    daemon_step_soon(daemon);
}

/* It may be the reboot that stops us, so nothing is undone, and nothing more is begun. The next start goes
 * on from the records. A restarted agent does not resend Events, so send them before exiting. */
static void on_stop(void *userdata)
{
    Daemon *daemon = userdata;
    if (daemon->grace)
        return;
    log_info("stopping");
    checks_follow(daemon, &(Step){0});
    if (trial_timer_must_stop_with_agent(cycle_facts(daemon->cycle)))
        daemon->stopping_timer = probe_start(&daemon->site, probe_stop_trial_timer, on_timer_stopped, daemon);
    daemon->grace = timer_new(on_grace_over, daemon);
    timer_set_after(daemon->grace, STOP_WITHIN);
    daemon_step_soon(daemon);
}

static void daemon_clear(Daemon *daemon)
{
    http_server_free(daemon->server);
    publisher_free(daemon->publisher);
    checks_close(daemon);
    probe_cancel(daemon->stopping_timer);
    effects_close(daemon);
    watches_close(daemon);
    notifier_free(daemon->notifier);
    kube_events_free(daemon->events);
    timer_free(daemon->next_step);
    timer_free(daemon->grace);
    cycle_free(daemon->cycle);
    kube_free(daemon->site.kube);
    http_client_free(daemon->site.http);
}

int daemon_run(const Settings *settings, const char *mistake, Error *err)
{
    if (capabilities_drop(probes_enter_host(settings), settings->reboot_method == REBOOT_SIGNAL, err) < 0)
        return error_wrap(err, "cannot drop capabilities");
    CLEANUP(free) char *boot_id = NULL;
    if (boot_id_read(&boot_id, err) < 0)
        return err->code;

    CLEAR(daemon_clear)
    Daemon daemon = {.site = {.settings = settings, .http = http_client_new()},
                     .tallies.phase_since = clock_monotonic()};
    if (kube_new_in_cluster(daemon.site.http, &daemon.site.kube, err) < 0)
        return err->code;
    daemon.publisher = publisher_start(daemon.site.kube, mistake ? NULL : settings);
    if (http_server_new(settings->metrics_host, settings->metrics_port, ROUTES, &daemon, &daemon.server,
                        err) < 0 &&
        !mistake) {
        error_prefix(err, "--metrics-host and --metrics-port");
        mistake = err->text;
    }

    daemon.cycle = cycle_new(settings, boot_id, random_u64());
    if (mistake)
        cycle_saw_mistake(daemon.cycle, mistake);
    daemon.next_step = timer_new(step, &daemon);
    daemon.events = kube_events_new(daemon.site.kube, "rota.reboot/agent", settings->node_id,
                                    checks_on_announced, &daemon);
    daemon.notifier = notifier_new(daemon.site.http, settings->notify_targets, checks_on_announced, &daemon);
    watches_open(&daemon);
    checks_open(&daemon);
    loop_on_termination(on_stop, &daemon);

    log_info("rota %s on node %s, with its lock on DaemonSet %s/%s", ROTA_VERSION, settings->node_id,
             settings->ds_namespace, settings->ds_name);
    daemon_step_soon(&daemon);
    loop_run_until(&daemon.done);
    return mistake ? error_set(err, -EINVAL, "%s", cycle_facts(daemon.cycle)->mistake) : 0;
}
