/* Whether the host needs a reboot: yes, no, or an error, which is neither. */
#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "checks/internal.h"

#define PACKAGE_LIST_SIZE_MAX ((size_t)64 * 1024)

static void answer_with_packages(Probe *probe, const char *sentinel)
{
    Error ignored;
    CLEANUP(free) char *path = xasprintf("%s.pkgs", sentinel);
    CLEAR(buffer_clear) Buffer list = {0};
    CLEAR(strlist_clear) StrList seen = {0};
    char names[240] = "", *rest;
    /* A list that is missing or cut short still leaves the answer yes. */
    bool readable = file_read(path, PACKAGE_LIST_SIZE_MAX, &list, &ignored) >= 0 || list.length > 0;
    for (char *name = readable && list.data ? strtok_r(list.data, " \t\r\n", &rest) : NULL;
         name && seen.count < sizeof(names); name = strtok_r(NULL, " \t\r\n", &rest))
        if (!strlist_has(&seen, name)) {
            strlist_add(&seen, name);
            TEXT_LIST_ADD(names, name);
        }
    probe_answer(probe, VERDICT_YES, "%s%s", names[0] ? "packages: " : "", names);
}

/* `names` ends with NULL. */
static void look_for_files(Probe *probe, const char *folder, const char *const *names)
{
    struct stat info;
    for (; *names; names++) {
        CLEANUP(free) char *path = xasprintf("%s/%s", folder, *names);
        if (stat(path, &info) == 0) {
            answer_with_packages(probe, path);
            return;
        }
        if (errno != ENOENT) {
            probe_answer(probe, VERDICT_ERROR, "cannot look for %s: %s", path, strerror(errno));
            return;
        }
    }
    /* A folder that was removed under its mount can never hold the file. */
    if (stat(folder, &info) < 0 || info.st_nlink == 0)
        probe_answer(probe, VERDICT_ERROR,
                     "the sentinel's folder %s does not exist; check --reboot-sentinel and the pod's mounts",
                     folder);
    else
        probe_answer(probe, VERDICT_NO, "%s", "");
}

static void on_command(const HostCommandResult *result, void *userdata)
{
    Probe *probe = userdata;
    probe->command = NULL;
    if (result->exit_code == 0 || result->exit_code == 1)
        probe_answer(probe, result->exit_code == 0 ? VERDICT_YES : VERDICT_NO, "%s", "");
    else
        probe_answer_from_command(probe, VERDICT_ERROR,
                                  "the sentinel command must exit 0 for yes or 1 for no", result);
}

/* It exits 1 for "reboot", but so does dnf for any error. Only the words tell them apart. */
static void on_needs_restarting(const HostCommandResult *result, void *userdata)
{
    Probe *probe = userdata;
    probe->command = NULL;
    if (result->exit_code == 0)
        probe_answer(probe, VERDICT_NO, "%s", "");
    else if (result->exit_code == 1 && strcasestr(result->output, "reboot is required"))
        probe_answer(probe, VERDICT_YES, "%s", "");
    else
        probe_answer_from_command(probe, VERDICT_ERROR,
                                  "needs-restarting, from dnf-utils or yum-utils, gave no answer", result);
}

void probe_sentinel(Probe *probe)
{
    const Settings *settings = probe->settings;
    if (settings->sentinel_command.count > 0) {
        probe_run_command(probe, &settings->sentinel_command, NULL, settings->sentinel_timeout, on_command);
        return;
    }
    if (settings->sentinel_preset == PRESET_RHEL) {
        const StrList argv = {(char *[]){"needs-restarting", "-r", NULL}, 2},
                      english = {(char *[]){"LC_ALL=C", NULL}, 1};
        probe_run_command(probe, &argv, &english, settings->sentinel_timeout, on_needs_restarting);
        return;
    }

    CLEANUP(free) char *folder = xstrdup(settings->sentinel_file);
    CLEANUP(free) char *file = xstrdup(settings->sentinel_file);
    const char *names[] = {
        settings->sentinel_preset == PRESET_NONE ? basename(file) : "reboot-required",
        settings->sentinel_preset == PRESET_SUSE ? "reboot-needed" : NULL,
        NULL,
    };
    look_for_files(probe, dirname(folder), names);
}
