#include "checks/trial_boot.h"

#include <inttypes.h>

#include "base/kernel_version.h"
#include "checks/host_calls.h"
#include "host/job.h"
#include "host/systemd.h"

#define CANNOT "--trial-boot cannot work"
#define TIMER "rota-trial-boot.timer"

static const char SCRIPT[] = {
#include "trial_boot_script.inc"
    0};

static void on_inspected(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    if (answer != ANSWER_YES) {
        probe_answer(probe, answer, CANNOT ": %s", detail);
    } else if (!kernel_version_is_valid(detail)) {
        probe_answer(probe, ANSWER_NO,
                     CANNOT ": the boot loader names the kernel \"%s\", which is no version", detail);
    } else {
        strlist_add(&probe->result.seen.kernels, detail);
        probe_pass(probe);
    }
}

void probe_boot_loader(Probe *probe)
{
    strlist_add(&probe->subjects.names, "inspect");
    const HostJob job = {"rota-boot-loader", SCRIPT, &probe->subjects.names};
    probe->on_host = host_call_of_bus(host_job_run(&job, on_inspected, probe));
}

static void on_step_ended(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    probe_answer(probe, answer, "%s", detail);
}

/* The steps of one trial share a name, so that they run one after another, whoever has started them. */
void probe_trial_step(Probe *probe)
{
    char name[64];
    TEXT_FORMAT(name, "rota-trial-%" PRId64, probe->subjects.cycle);
    probe->on_host = host_call_of_bus(
        host_job_run(&(HostJob){name, SCRIPT, &probe->subjects.names}, on_step_ended, probe));
}

/* No host job, since one that outlived the agent could start the timer again after an uninstall. */
void probe_renew_trial_timer(Probe *probe)
{
    const char *method = strlist_has(&probe->subjects.names, "restart") ? "RestartUnit" : "StartUnit";
    probe->on_host = host_call_of_bus(systemd_control_unit(method, TIMER, on_step_ended, probe));
}

void probe_stop_trial_timer(Probe *probe)
{
    probe->on_host = host_call_of_bus(systemd_control_unit("StopUnit", TIMER, on_step_ended, probe));
}
