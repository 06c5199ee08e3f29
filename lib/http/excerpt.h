/* Quoting a server's reply, which may echo the secrets in the URL that it was asked at. No I/O. */
#pragma once

#include "base/memory.h"

/* Writes the first line of `body` that is not blank, as text_format does. A word becomes "(hidden)" if it
 * repeats any of the user, password, path or query of `url`, which http_check_url has accepted. */
void http_excerpt(const char *url, const char *body, char *line, size_t size);
