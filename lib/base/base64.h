/* Base64, for mail headers, echoed logins and the token's claims. libcurl does not export its own. */
#pragma once

#include "base/text.h"

void buffer_add_base64(Buffer *buffer, const char *bytes, size_t length);
/* Decodes the URL-safe alphabet, as far as the first character that is not in it. */
void buffer_add_base64url_decoded(Buffer *buffer, const char *text);
