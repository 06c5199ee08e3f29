#pragma once

#include "base/error.h"
#include "base/text.h"

/* Adds a file's contents to `buffer`. Fails with -EFBIG past `size_max`; the error names the path. */
[[nodiscard]] int file_read(const char *path, size_t size_max, Buffer *buffer, Error *err);

/* The same as a string without the white space around it. The caller owns *ret. */
[[nodiscard]] int file_read_text(const char *path, size_t size_max, char **ret, Error *err);

/* Both ends are closed on exec. Fails with a negative errno. */
[[nodiscard]] int pipe_open(int ends[2]);
