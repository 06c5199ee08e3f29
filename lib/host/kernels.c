#include "host/kernels.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/kernel_release.h"
#include "base/text.h"

DEFINE_CLEANUP(DIR, closedir)

/* What stands before and after the release in a file's path. */
typedef struct Pattern {
    const char *before, *after;
} Pattern;

static const Pattern IMAGES[] = {{"vmlinuz-", ""}, {"vmlinux-", ""}, {"Image-", ""}};
static const Pattern INITRAMFS[] = {{"initrd.img-", ""}, {"initramfs-", ".img"}, {"initrd-", ""}};
static const Pattern IMAGE_AMONG_MODULES = {"", "/vmlinuz"};
static const Pattern MODULE_INDEX = {"", "/modules.dep"};

/* 1 if one of the files exists, 0 if none does. Links are not followed: they may lead out of the mount. */
static int has_any(const char *folder, const char *release, const Pattern *patterns, size_t count, Error *err)
{
    FOR_EACH (pattern, patterns, count) {
        struct stat info;
        CLEANUP(free) char *path = xasprintf("%s/%s%s%s", folder, pattern->before, release, pattern->after);
        if (lstat(path, &info) == 0)
            return 1;
        if (errno != ENOENT && errno != ENOTDIR)
            return error_set(err, -errno, "cannot look for %s: %s", path, strerror(errno));
    }
    return 0;
}

/* Headers, and kernels that were removed, leave a folder of modules with no image. */
static int has_image(const KernelFolders *folders, const char *release, Error *err)
{
    int r = has_any(folders->modules, release, &IMAGE_AMONG_MODULES, 1, err);
    return r != 0 ? r : has_any(folders->boot, release, IMAGES, ARRAY_SIZE(IMAGES), err);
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
        if (!kernel_release_same_flavour(release, running) ||
            (newest && kernel_release_compare(release, newest) <= 0))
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

/* A package unpacks the image first, and then makes these files. A reboot in between may not come back. */
static int check_complete(const KernelFolders *folders, const char *release, const char *running, Error *err)
{
    int r = has_any(folders->modules, release, &MODULE_INDEX, 1, err);
    const char *missing = r == 0 ? "modules.dep" : NULL;
    if (r > 0)
        r = has_any(folders->boot, running, INITRAMFS, ARRAY_SIZE(INITRAMFS), err);
    if (r > 0 && (r = has_any(folders->boot, release, INITRAMFS, ARRAY_SIZE(INITRAMFS), err)) == 0)
        missing = "initramfs";
    if (missing)
        return error_set(err, -EAGAIN, "kernel %s has no %s: its installation is under way, or has failed",
                         release, missing);
    return r < 0 ? r : 0;
}

int kernels_find_newer(const KernelFolders *folders, const char *running, char **ret, Error *err)
{
    CLEANUP(free) char *newest = NULL;
    int r = find_newest(folders, running, &newest, err);
    if (r < 0)
        return r;
    bool is_newer = kernel_release_compare(newest, running) > 0;
    if (is_newer && check_complete(folders, newest, running, err) < 0)
        return err->code;
    *ret = is_newer ? TAKE(newest) : NULL;
    return 0;
}
