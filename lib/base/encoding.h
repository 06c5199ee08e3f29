/* Percent-encoding and base64. */
#pragma once

#include "base/text.h"

/* Adds `text` with everything but RFC 3986's unreserved characters escaped. */
void buffer_add_percent_encoded(Buffer *buffer, const char *text);
/* Adds "key=value" to a query or a form, after a '&' unless the buffer is empty or ends in '?'. */
void buffer_add_parameter(Buffer *buffer, const char *key, const char *value);

void buffer_add_base64(Buffer *buffer, const char *bytes, size_t length);
/* Decodes the URL-safe alphabet, as far as the first character that is not in it. */
void buffer_add_base64url_decoded(Buffer *buffer, const char *text);
