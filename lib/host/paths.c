#include "host/paths.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "host/init.h"

#define DESCRIPTOR_INFO_SIZE_MAX 4096
#define LINKS_MAX 40 /* As in the kernel. */

/* 0 if unknown. Devices would not do, since a volume can share the root's; statx needs Linux 5.8. */
static long mount_id(const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return 0;
    Error ignored;
    CLEANUP(free) char *name = xasprintf("/proc/self/fdinfo/%d", fd);
    CLEANUP(free) char *info = NULL;
    int r = file_read_text(name, DESCRIPTOR_INFO_SIZE_MAX, &info, &ignored);
    close(fd);
    const char *field = r < 0 ? NULL : strstr(info, "mnt_id:");
    return field ? strtol(field + strlen("mnt_id:"), NULL, 10) : 0;
}

bool path_is_on_root_mount(const char *path)
{
    CLEANUP(free) char *copy = xstrdup(path);
    char *existing = copy;
    while (access(existing, F_OK) < 0 && errno == ENOENT && !streq(existing, "."))
        existing = dirname(existing);
    long id = mount_id(existing);
    return id > 0 && id == mount_id("/");
}

static void cut_to(Buffer *path, size_t length)
{
    path->length = length;
    path->data[length] = '\0';
}

static void go_up(Buffer *path, size_t root_length)
{
    if (path->length > root_length)
        cut_to(path, (size_t)(strrchr(path->data, '/') - path->data));
}

int path_resolve_in(const char *root, const char *path, char **ret, Error *err)
{
    CLEAR(buffer_clear) Buffer resolved = {0};
    CLEANUP(free) char *pending = xstrdup(path);
    buffer_add_text(&resolved, root);
    int links = 0;
    for (char *rest = pending, *name; (name = strsep(&rest, "/"));) {
        if (streq(name, ".."))
            go_up(&resolved, strlen(root));
        if (is_empty(name) || streq(name, ".") || streq(name, ".."))
            continue;

        char target[PATH_MAX];
        buffer_printf(&resolved, "/%s", name);
        ssize_t length = readlink(resolved.data, target, sizeof(target));
        if (length <= 0)
            continue;
        if (++links > LINKS_MAX)
            return error_set(err, -ELOOP, "%s leads through more than %d links", path, LINKS_MAX);
        if (target[0] == '/')
            cut_to(&resolved, strlen(root));
        else
            go_up(&resolved, strlen(root));
        rest = xasprintf("%.*s/%s", (int)length, target, rest ? rest : "");
        free(pending);
        pending = rest;
    }
    *ret = buffer_take(&resolved);
    return 0;
}

int path_resolve_on_host(const char *path, char **ret, Error *err)
{
    struct stat info;
    if (init_check_visible(err) < 0)
        return err->code;
    if (stat(HOST_ROOT, &info) < 0)
        return error_set(
            err, -errno,
            "cannot open the host's root (that needs uid 0, SYS_PTRACE and AppArmor Unconfined): %s",
            strerror(errno));
    return path_resolve_in(HOST_ROOT, path, ret, err);
}
