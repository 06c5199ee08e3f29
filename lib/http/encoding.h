/* Percent-encoding, by libcurl. */
#pragma once

#include "base/text.h"

/* Adds `text` with everything but RFC 3986's unreserved characters escaped. */
void buffer_add_percent_encoded(Buffer *buffer, const char *text);
/* Adds "key=value" to a query or a form, after a '&' unless the buffer is empty or ends in '?'. */
void buffer_add_parameter(Buffer *buffer, const char *key, const char *value);
/* Decodes `length` bytes. A bad escape stays, and %00 becomes a space. The caller owns the result. */
__attribute__((returns_nonnull)) char *percent_decoded(const char *text, size_t length);
