#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

int file_read(const char *path, size_t size_max, Buffer *buffer, Error *err)
{
    /* O_NONBLOCK, so that a FIFO in the file's place cannot stop the loop. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return error_set(err, -errno, "cannot read %s: %s", path, strerror(errno));

    char chunk[4096];
    ssize_t length;
    size_t total = 0;
    while ((length = read(fd, chunk, sizeof(chunk))) > 0 && (total += (size_t)length) <= size_max)
        buffer_add(buffer, chunk, (size_t)length);
    int cause = errno;
    close(fd);

    if (length < 0)
        return error_set(err, -cause, "cannot read %s: %s", path, strerror(cause));
    if (length > 0)
        return error_set(err, -EFBIG, "%s is larger than %zu bytes", path, size_max);
    return 0;
}

int file_read_text(const char *path, size_t size_max, char **ret, Error *err)
{
    CLEAR(buffer_clear) Buffer buffer = {0};
    int r = file_read(path, size_max, &buffer, err);
    if (r < 0)
        return r;
    *ret = xstrdup(buffer.data ? text_trim(buffer.data) : "");
    return 0;
}

/* macOS has no pipe2. Only the loop's thread forks, so no child can come in between. */
int pipe_open(int ends[2])
{
    if (pipe(ends) < 0)
        return -errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return 0;
}
