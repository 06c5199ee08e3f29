/* Checks of URLs and headers that people give. These can hold secrets, so no error quotes them. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

/* Whether `text` starts with http:// or https://, in any case. */
bool http_is_url(const char *text);
[[nodiscard]] int http_check_url(const char *text, Error *err);
/* The same with any scheme that libcurl has. */
[[nodiscard]] int http_check_any_url(const char *text, Error *err);
/* As curl_url_get gives it, or NULL if it is missing or `text` is no URL. The caller owns the result. */
char *http_url_part(const char *text, CURLUPart part, unsigned flags);
/* Scheme, host and port, with "/(hidden)" if there is more, or NULL if `text` is no URL. The caller owns
 * the result. */
char *http_url_origin(const char *text);

/* Whether `length` characters make a header's name or a method. */
bool http_is_token(const char *text, size_t length);
/* "Name: value". */
[[nodiscard]] int http_check_header(const char *text, Error *err);
