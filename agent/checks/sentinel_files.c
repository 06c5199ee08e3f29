#include "checks/sentinel_files.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "checks/kernel_packages.h"
#include "host/paths.h"

#define PACKAGE_LIST_SIZE_MAX ((size_t)64 * 1024)

static Sign yes_with_packages(const char *sentinel, StrList *kernels)
{
    Error ignored;
    CLEANUP(free) char *path = xasprintf("%s.pkgs", sentinel);
    CLEAR(buffer_clear) Buffer list = {0};
    CLEAR(strlist_clear) StrList seen = {0};
    char names[240] = "", *rest;
    /* A list that is missing or cut short still leaves the answer yes. */
    bool readable = file_read(path, PACKAGE_LIST_SIZE_MAX, &list, &ignored) >= 0 || list.length > 0;
    for (char *name = readable && list.data ? strtok_r(list.data, " \t\r\n", &rest) : NULL; name;
         name = strtok_r(NULL, " \t\r\n", &rest)) {
        add_kernel_of_package(name, NULL, kernels);
        if (seen.count < sizeof(names) && !strlist_has(&seen, name)) {
            strlist_add(&seen, name);
            TEXT_LIST_ADD(names, name);
        }
    }
    Sign sign = {ANSWER_YES};
    TEXT_FORMAT(sign.detail, "%s%s", names[0] ? "packages: " : "", names);
    return sign;
}

static Sign look_in(const char *folder, const StrList *names, StrList *kernels)
{
    Sign failure = {ANSWER_ERROR};
    struct stat info;
    FOR_EACH (name, names->items, names->count) {
        CLEANUP(free) char *path = xasprintf("%s/%s", folder, *name);
        if (stat(path, &info) == 0)
            return yes_with_packages(path, kernels);
        if (errno != ENOENT) {
            TEXT_FORMAT(failure.detail, "cannot look for %s: %s", path, strerror(errno));
            return failure;
        }
    }
    /* A folder that was removed under its mount can never hold the file. */
    if (stat(folder, &info) == 0 && info.st_nlink > 0)
        return (Sign){ANSWER_NO};
    TEXT_FORMAT(failure.detail,
                "the sentinel's folder %s does not exist; check --reboot-sentinel and the pod's mounts",
                folder);
    return failure;
}

static Sign look_on_host(const char *folder, const StrList *names, StrList *kernels)
{
    Error err;
    CLEANUP(free) char *resolved = NULL;
    if (path_resolve_on_host(folder, &resolved, &err) >= 0)
        return look_in(resolved, names, kernels);
    Sign failure = {ANSWER_ERROR};
    TEXT_FORMAT(failure.detail,
                "the sentinel's folder %s is not mounted from the host: mount it, and name the mount in "
                "--reboot-sentinel (it cannot be reached without one: %s)",
                folder, err.text);
    return failure;
}

static StrList file_names(const Settings *settings)
{
    StrList names = {0};
    unsigned presets = settings->sentinel_presets;
    CLEANUP(free) char *path = xstrdup(settings->sentinel_file);
    if (settings->sentinel_command.count == 0 && (presets == 0 || (presets & PRESET_KERNEL)))
        strlist_add(&names, basename(path));
    if (presets & (PRESET_DEBIAN | PRESET_FLATCAR | PRESET_SUSE))
        strlist_add(&names, "reboot-required");
    if (presets & PRESET_SUSE)
        strlist_add(&names, "reboot-needed");
    return names;
}

/* The host's own name for `folder` if no mount leads there, and otherwise NULL. */
static const char *unmounted_folder(const char *folder)
{
    const char *on_host = after_prefix(folder, HOST_ROOT);
    if (on_host && (*on_host == '/' || !*on_host))
        return on_host;
    return path_is_on_root_mount(folder) ? folder : NULL;
}

Sign sentinel_read_files(const Settings *settings, StrList *kernels)
{
    CLEAR(strlist_clear) StrList names = file_names(settings);
    if (names.count == 0)
        return (Sign){ANSWER_NO};

    CLEANUP(free) char *path = xstrdup(settings->sentinel_file);
    const char *folder = dirname(path), *on_host = unmounted_folder(folder);
    /* Even with no folder mounted, the file itself may be. */
    Sign in_pod = look_in(folder, &names, kernels);
    return on_host && in_pod.answer != ANSWER_YES ? look_on_host(on_host, &names, kernels) : in_pod;
}

bool sentinel_files_enter_host(const Settings *settings)
{
    CLEAR(strlist_clear) StrList names = file_names(settings);
    CLEANUP(free) char *path = xstrdup(settings->sentinel_file);
    return names.count > 0 && (after_prefix(path, "/proc/1/") || unmounted_folder(dirname(path)));
}
