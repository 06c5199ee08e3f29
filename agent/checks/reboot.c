#include "checks/reboot.h"

#include "checks/commands.h"
#include "checks/host_calls.h"
#include "host/init.h"
#include "host/systemd.h"

#define CANNOT "the reboot cannot work"
/* A shell exits with this plus the number of the signal that ended its command. */
#define KILLED_EXIT_CODES 128

static void on_can_reboot(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    probe_answer(probe, answer, CANNOT ": %s", detail);
}

static void on_program_found(const HostCommandResult *result, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    probe_answer_from_command(probe, result->exit_code == 0 ? ANSWER_YES : ANSWER_NO, CANNOT, result);
}

void probe_reboot_method(Probe *probe)
{
    const Settings *settings = probe->settings;
    Error err;
    if (settings->reboot_method == REBOOT_SYSTEMD)
        probe->on_host = host_call_of_bus(systemd_can_reboot(on_can_reboot, probe));
    else if (settings->reboot_method == REBOOT_COMMAND)
        probe->on_host = host_call_of_command(
            host_command_find(settings->reboot_command.items[0], on_program_found, probe));
    else if (init_check_signal(&err) < 0)
        probe_answer(probe, ANSWER_NO, CANNOT ": %s", err.text);
    else
        probe_pass(probe);
}

static void on_inhibitor(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    if (answer == ANSWER_YES)
        probe_answer(probe, ANSWER_NO, "shutdown is inhibited by %s", detail);
    else if (answer == ANSWER_NO)
        probe_pass(probe);
    else
        probe_answer(probe, ANSWER_ERROR, "cannot ask logind for inhibitors: %s", detail);
}

void probe_inhibitors(Probe *probe)
{
    probe->on_host = host_call_of_bus(systemd_find_inhibitor(on_inhibitor, probe));
}

static void on_requested(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    probe_answer(probe, answer, "%s", detail);
}

static void on_command_ended(const HostCommandResult *result, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    bool refused = !result->started || (result->exit_code > 0 && result->exit_code < KILLED_EXIT_CODES);
    probe_answer_from_command(probe,
                              refused                  ? ANSWER_NO
                              : result->exit_code == 0 ? ANSWER_YES
                                                       : ANSWER_ERROR,
                              "the reboot command", result);
}

void probe_reboot(Probe *probe)
{
    const Settings *settings = probe->settings;
    /* From systemd 255, `systemctl reboot` picks either by itself. A soft reboot keeps the kernel, and kexec
     * starts whichever one was loaded, perhaps before the update. */
    const StrList full_reboot = {
        (char *[]){"SYSTEMCTL_SKIP_AUTO_SOFT_REBOOT=1", "SYSTEMCTL_SKIP_AUTO_KEXEC=1", NULL}, 2};
    Error err;
    if (settings->reboot_method == REBOOT_SYSTEMD)
        probe->on_host = host_call_of_bus(systemd_reboot(on_requested, probe));
    else if (settings->reboot_method == REBOOT_COMMAND)
        probe_run_command(probe, &settings->reboot_command, &full_reboot, settings->reboot_timeout,
                          LEFTOVERS_KEEP, on_command_ended);
    else if (init_signal(settings->reboot_signal, &err) < 0)
        probe_answer(probe, ANSWER_NO, "%s", err.text);
    else
        probe_pass(probe);
}

static void on_shutdown(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    if (answer == ANSWER_YES)
        probe_answer(probe, ANSWER_NO, "%s", detail);
    else if (answer == ANSWER_NO)
        probe_pass(probe);
    else
        probe_answer(probe, ANSWER_ERROR, "rota cannot ask whether one is queued: %s", detail);
}

void probe_no_reboot_queued(Probe *probe)
{
    /* What these put off, logind or systemd knows of. Any other may have left a timer of its own. */
    static const char *const OF_SYSTEMD[] = {"systemctl", "reboot", "shutdown"};
    const Settings *settings = probe->settings;
    const char *program =
        settings->reboot_method == REBOOT_COMMAND ? basename(settings->reboot_command.items[0]) : NULL;
    if (program && text_index(OF_SYSTEMD, ARRAY_SIZE(OF_SYSTEMD), program) < 0)
        probe_answer(probe, ANSWER_ERROR, "rota cannot see what the reboot command has queued");
    else
        probe->on_host = host_call_of_bus(
            systemd_find_shutdown(settings->reboot_method != REBOOT_SIGNAL, on_shutdown, probe));
}
