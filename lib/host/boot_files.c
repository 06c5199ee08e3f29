#include "host/boot_files.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/collections.h"
#include "base/file.h"
#include "base/text.h"

#define PACKAGE_NAME_SIZE_MAX 256
/* mkinitcpio may write an initramfs in place, so one that has only just changed may be half there. */
#define WRITTEN_AFTER (3 * SECONDS)
#define UNFINISHED ": its installation is under way, or has failed"

/* Patterns are globs below /boot, with "@" for the release or the package's name. The EFI partition is /boot
 * itself, or /boot/efi. */
#define IMAGE "{vmlinuz,vmlinux,Image}-@"
#define INITRAMFS "{initrd.img-@,initramfs-@.img,initrd-@,booster-@.img}"
#define UNIFIED_IMAGE "{,efi/}EFI/Linux/{,*[-_]}@{,+*,-*}.efi"
#define MACHINE_IMAGE "{,efi/}*/@/linux"
#define MACHINE_INITRAMFS "{,efi/}*/@/initr*"
#define ENTRY "{,efi/}loader/entries/*-@{,+*}.conf"
/* A longer name would be another package's, as in arch-linux-lts.efi. */
#define PACKAGES_UNIFIED_IMAGE "{,efi/}EFI/Linux/{,*[-_]}@.efi"

static void add_literal(Buffer *pattern, const char *text)
{
    for (; *text; text++)
        buffer_printf(pattern, "%s%c", strchr("\\*?[]{},", *text) ? "\\" : "", *text);
}

/* Links count without being followed: they may lead out of the mount. */
static StrList find_files(const char *folder, const char *pattern, const char *name)
{
    CLEAR(buffer_clear) Buffer whole = {0};
    add_literal(&whole, folder);
    buffer_add_text(&whole, "/");
    for (; *pattern; pattern++) {
        if (*pattern == '@')
            add_literal(&whole, name);
        else
            buffer_add(&whole, pattern, 1);
    }
    StrList paths = {0};
    glob_t found = {0};
    if (glob(whole.data, GLOB_BRACE, NULL, &found) == 0)
        FOR_EACH (path, found.gl_pathv, found.gl_pathc)
            strlist_add(&paths, *path);
    globfree(&found);
    return paths;
}

static bool has(const char *folder, const char *pattern, const char *name)
{
    CLEAR(strlist_clear) StrList paths = find_files(folder, pattern, name);
    return paths.count > 0;
}

static bool has_image_by_release(const char *boot, const char *release)
{
    return has(boot, IMAGE, release) || has(boot, UNIFIED_IMAGE, release) ||
           has(boot, MACHINE_IMAGE, release);
}

/* The name of a file that the running kernel has and the new one lacks, or NULL. */
static const char *find_lacking(const char *boot, const char *release, const char *running)
{
    static const struct {
        const char *pattern, *name;
    } FILES[] = {
        {IMAGE, "image in /boot"},
        {INITRAMFS, "initramfs"},
        {UNIFIED_IMAGE, "unified image"},
        {MACHINE_IMAGE, "image in /boot/MACHINE-ID"},
        {MACHINE_INITRAMFS, "initramfs in /boot/MACHINE-ID"},
        {ENTRY, "boot entry"},
    };
    FOR_EACH (file, FILES, ARRAY_SIZE(FILES))
        if (has(boot, file->pattern, running) && !has(boot, file->pattern, release))
            return file->name;
    /* kernel-install writes the entry last, and may have removed the running kernel's files first. */
    return has(boot, MACHINE_IMAGE, release) && !has(boot, ENTRY, release) ? "boot entry" : NULL;
}

static Usec usec_of(struct timespec time)
{
    return time.tv_sec * SECONDS + time.tv_nsec / 1000;
}

/* Returns how many files match. Fails if one is the old kernel's, or is still being written. */
static int count_rebuilt(const char *boot, const char *pattern, const char *package, Usec unpacked, Usec now,
                         Error *err)
{
    CLEAR(strlist_clear) StrList paths = find_files(boot, pattern, package);
    FOR_EACH (path, paths.items, paths.count) {
        struct stat info;
        const char *name = *path + strlen(boot);
        if (lstat(*path, &info) < 0 || usec_of(info.st_mtim) < unpacked)
            return error_set(err, -EAGAIN, "/boot%s is older than the kernel" UNFINISHED, name);
        if (info.st_size == 0 || now < usec_of(info.st_mtim) + WRITTEN_AFTER)
            return error_set(err, -EAGAIN, "/boot%s is not complete" UNFINISHED, name);
    }
    return (int)paths.count;
}

/* Arch names its files after the package, and overwrites them. So only their age tells whose they are.
 * Returns 1 if they can boot the release, and 0 if the host has none. */
static int check_files_of_package(const KernelFolders *folders, const char *release, Usec now, Error *err)
{
    struct stat info;
    CLEANUP(free) char *path = xasprintf("%s/%s/pkgbase", folders->modules, release);
    CLEANUP(free) char *package = NULL;
    if (lstat(path, &info) < 0)
        return 0;
    if (file_read_text(path, PACKAGE_NAME_SIZE_MAX, &package, err) < 0)
        return err->code;

    /* The time of modification is that of the package's build. */
    Usec unpacked = usec_of(info.st_ctim);
    const char *const patterns[] = {IMAGE, INITRAMFS, PACKAGES_UNIFIED_IMAGE};
    int counts[ARRAY_SIZE(patterns)];
    for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
        if ((counts[i] = count_rebuilt(folders->boot, patterns[i], package, unpacked, now, err)) < 0)
            return error_wrap(err, "kernel %s cannot boot yet", release);
    return (counts[0] > 0 && counts[1] > 0) || counts[2] > 0;
}

int boot_files_check(const KernelFolders *folders, const char *release, const char *running, Usec now,
                     Error *err)
{
    const char *lacking = has(folders->modules, "@/modules.dep", release)
                              ? find_lacking(folders->boot, release, running)
                              : "modules.dep";
    if (lacking)
        return error_set(err, -EAGAIN, "kernel %s has no %s" UNFINISHED, release, lacking);
    int r = check_files_of_package(folders, release, now, err);
    if (r != 0 || has_image_by_release(folders->boot, release))
        return r < 0 ? r : 0;
    return error_set(
        err, -EAGAIN,
        "kernel %s has neither an image with its initramfs nor a unified image in /boot" UNFINISHED
        "; if the host boots from elsewhere, choose another sentinel",
        release);
}
