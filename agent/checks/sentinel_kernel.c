#include "checks/sentinel_kernel.h"

#include <sys/utsname.h>

#include "base/loop.h"
#include "base/text.h"
#include "host/kernels.h"
#include "host/paths.h"

#define MODULES "/lib/modules"
#define BOOT "/boot"
/* The chart mounts both folders under this one. */
#define MOUNTS "/host"

static int locate(const char *folder, char **ret, Error *err)
{
    CLEANUP(free) char *mounted = xasprintf(MOUNTS "%s", folder);
    if (!path_is_on_root_mount(mounted)) {
        *ret = TAKE(mounted);
        return 0;
    }
    if (path_resolve_on_host(folder, ret, err) < 0)
        return error_wrap(err, "the kernel preset needs the host's %s mounted at %s, or a way to its root",
                          folder, mounted);
    return 0;
}

static bool folders_are_mounted(void)
{
    return !path_is_on_root_mount(MOUNTS MODULES) && !path_is_on_root_mount(MOUNTS BOOT);
}

Sign sentinel_read_kernel(const Settings *settings, StrList *kernels)
{
    Sign sign = {ANSWER_NO};
    bool preset = settings->sentinel_presets & PRESET_KERNEL;
    if (!preset && !folders_are_mounted())
        return sign;

    Error err;
    struct utsname system;
    CLEANUP(free) char *modules = NULL;
    CLEANUP(free) char *boot = NULL;
    CLEANUP(free) char *newer = NULL;
    uname(&system);
    if (locate(MODULES, &modules, &err) < 0 || locate(BOOT, &boot, &err) < 0 ||
        kernels_find_newer(&(KernelFolders){modules, boot}, system.release, clock_realtime(), &newer, &err) <
            0) {
        sign.answer = ANSWER_ERROR;
        sign.overrules = err.code == -EAGAIN;
        TEXT_COPY(sign.detail, err.text);
    } else if (newer) {
        sign.answer = ANSWER_YES;
        TEXT_FORMAT(sign.detail, "kernel %s is installed, and %s runs", newer, system.release);
        strlist_add(kernels, newer);
    }
    return preset ? sign : (Sign){ANSWER_NO};
}

bool sentinel_kernel_enters_host(const Settings *settings)
{
    return (settings->sentinel_presets & PRESET_KERNEL) && !folders_are_mounted();
}
