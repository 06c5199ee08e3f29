#include "checks/sentinel.h"

#include "checks/commands.h"
#include "checks/sentinel_files.h"
#include "checks/sentinel_kernel.h"

/* `found` holds the failure of a sign that was read earlier. */
static void answer_no_unless_failed(Probe *probe)
{
    probe_answer(probe, probe->found[0] ? ANSWER_ERROR : ANSWER_NO, "%s", probe->found);
}

static void on_command(const HostCommandResult *result, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    if (result->exit_code == 0 || result->exit_code == 1)
        probe_answer(probe, result->exit_code == 0 ? ANSWER_YES : ANSWER_NO, "%s", "");
    else
        probe_answer_from_command(probe, ANSWER_ERROR, "the sentinel command must exit 0 for yes or 1 for no",
                                  result);
}

/* It exits 1 for "reboot", but so does dnf for any error. Only the words tell them apart. */
static void on_needs_restarting(const HostCommandResult *result, void *userdata)
{
    Probe *probe = userdata;
    probe->on_host = (HostCall){0};
    if (result->exit_code == 0)
        answer_no_unless_failed(probe);
    else if (result->exit_code == 1 && strcasestr(result->output, "reboot is required"))
        probe_answer(probe, ANSWER_YES, "%s", "");
    else
        probe_answer_from_command(probe, ANSWER_ERROR,
                                  "needs-restarting, from dnf-utils or yum-utils, gave no answer", result);
}

/* One sign that says yes is enough. No takes all of them. */
void probe_sentinel(Probe *probe)
{
    const Settings *settings = probe->settings;
    StrList *kernels = &probe->result.seen.kernels;
    Sign kernel = sentinel_read_kernel(settings, kernels);
    if (settings->sentinel_command.count > 0) {
        probe_run_command(probe, &settings->sentinel_command, NULL, settings->sentinel_timeout,
                          LEFTOVERS_KILL, on_command);
        return;
    }

    const Sign signs[] = {kernel, sentinel_read_files(settings, kernels)};
    FOR_EACH (sign, signs, ARRAY_SIZE(signs)) {
        if (sign->answer == ANSWER_YES || sign->overrules) {
            probe_answer(probe, sign->answer, "%s", sign->detail);
            return;
        }
        if (sign->answer == ANSWER_ERROR)
            TEXT_COPY(probe->found, sign->detail);
    }

    if (settings->sentinel_presets & PRESET_RHEL) {
        const StrList argv = {(char *[]){"needs-restarting", "-r", NULL}, 2},
                      english = {(char *[]){"LC_ALL=C", NULL}, 1};
        probe_run_command(probe, &argv, &english, settings->sentinel_timeout, LEFTOVERS_KILL,
                          on_needs_restarting);
    } else {
        answer_no_unless_failed(probe);
    }
}
