#include "checks/kernel_packages.h"

#include <ctype.h>

#include "base/text.h"

#define KERNELS_KEPT 64

/* Metapackages, such as linux-image-amd64 and proxmox-kernel-6.8, and debug symbols name no release. */
static char *release_of_deb(const char *package)
{
    static const char *const PREFIXES[] = {"linux-image-unsigned-", "linux-image-", "proxmox-kernel-",
                                           "pve-kernel-"};
    static const char *const SUFFIXES[] = {"-unsigned", "-signed"};
    const char *named = NULL;
    FOR_EACH (prefix, PREFIXES, ARRAY_SIZE(PREFIXES))
        named = named ? named : after_prefix(package, *prefix);
    if (!named || !isdigit((unsigned char)*named) || !strchr(named, '-') || strstr(named, "-dbg"))
        return NULL;
    /* dpkg may add the architecture. */
    char *release = xstrndup(named, strcspn(named, ":"));
    FOR_EACH (suffix, SUFFIXES, ARRAY_SIZE(SUFFIXES))
        if (streq(strrchr(release, '-'), *suffix))
            *strrchr(release, '-') = '\0';
    return release;
}

/* kernel-core.x86_64 of 5.14.0-503.el9 is 5.14.0-503.el9.x86_64. */
static char *release_of_rpm(const char *package, const char *version)
{
    static const char *const NAMES[] = {"kernel.", "kernel-core.", "kernel-uek."};
    const char *epoch_end = strchr(version, ':');
    FOR_EACH (name, NAMES, ARRAY_SIZE(NAMES))
        if (after_prefix(package, *name))
            return xasprintf("%s.%s", epoch_end ? epoch_end + 1 : version, after_prefix(package, *name));
    return NULL;
}

void add_kernel_of_package(const char *name, const char *version, StrList *kernels)
{
    CLEANUP(free) char *release = release_of_deb(name);
    if (!release && version)
        release = release_of_rpm(name, version);
    if (release && kernels->count < KERNELS_KEPT && !strlist_has(kernels, release))
        strlist_add(kernels, release);
}
