#include "host/kernels.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/kernel_version.h"
#include "base/text.h"

DEFINE_CLEANUP(DIR, closedir)

/* Headers, and kernels that were removed, leave a folder of modules with no image. Links are not followed:
 * they may lead out of the mount. */
static int has_image(const KernelFolders *folders, const char *release, Error *err)
{
    const struct {
        const char *folder, *before, *after;
    } places[] = {{folders->modules, "", "/vmlinuz"},
                  {folders->boot, "vmlinuz-", ""},
                  {folders->boot, "vmlinux-", ""},
                  {folders->boot, "Image-", ""}};
    FOR_EACH (place, places, ARRAY_SIZE(places)) {
        struct stat info;
        CLEANUP(free)
        char *path = xasprintf("%s/%s%s%s", place->folder, place->before, release, place->after);
        if (lstat(path, &info) == 0)
            return 1;
        if (errno != ENOENT && errno != ENOTDIR)
            return error_set(err, -errno, "cannot look for %s: %s", path, strerror(errno));
    }
    return 0;
}

static int find_newest(const KernelFolders *folders, const char *running, char **ret, Error *err)
{
    CLEANUP(closedir) DIR *folder = opendir(folders->modules);
    if (!folder)
        return error_set(err, -errno, "cannot list %s: %s", folders->modules, strerror(errno));

    CLEANUP(free) char *newest = NULL;
    size_t count = 0;
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));) {
        const char *release = entry->d_name;
        if (release[0] == '.')
            continue;
        if (++count > KERNELS_MAX)
            return error_set(err, -E2BIG, "%s has more than %d entries", folders->modules, KERNELS_MAX);
        if (!kernel_version_same_flavour(release, running) ||
            (newest && kernel_version_compare(release, newest) <= 0))
            continue;
        int r = has_image(folders, release, err);
        if (r < 0)
            return r;
        if (r > 0)
            str_replace(&newest, release);
    }
    if (errno != 0)
        return error_set(err, -errno, "cannot list %s: %s", folders->modules, strerror(errno));
    if (!newest)
        return error_set(
            err, -ENOENT,
            "the host runs %s and has no kernel of that flavour installed: choose another sentinel", running);
    *ret = TAKE(newest);
    return 0;
}

int kernels_find_newer(const KernelFolders *folders, const char *running, Usec now, char **ret, Error *err)
{
    CLEANUP(free) char *newest = NULL;
    int r = find_newest(folders, running, &newest, err);
    if (r < 0)
        return r;
    bool is_newer = kernel_version_compare(newest, running) > 0;
    if (is_newer && boot_files_check(folders, newest, running, now, err) < 0)
        return err->code;
    *ret = is_newer ? TAKE(newest) : NULL;
    return 0;
}
