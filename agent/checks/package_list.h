/* The lines that a check for updates prints. No I/O. */
#pragma once

#include "base/error.h"
#include "cycle/core/sighting.h"

/* As in the host's script, which refuses more. It is room for some 3,000 packages. */
#define PACKAGE_LINES_SIZE_MAX ((size_t)128 * 1024)
#define PACKAGE_LINE_LENGTH_MAX 255

/* Adds them to `seen`, with the kernels that they bring. Each line of `text` ends in "|". Fails with -EBADMSG
 * for one that is not "name=version". */
[[nodiscard]] int package_list_parse(const char *text, Sighting *seen, Error *err);
