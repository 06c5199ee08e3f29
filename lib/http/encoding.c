#include "http/encoding.h"

#include <curl/curl.h>

DEFINE_CLEANUP(char, curl_free)

void buffer_add_percent_encoded(Buffer *buffer, const char *text)
{
    CLEANUP(curl_free) char *encoded = must(curl_easy_escape(NULL, text, 0));
    buffer_add_text(buffer, encoded);
}

void buffer_add_parameter(Buffer *buffer, const char *key, const char *value)
{
    if (buffer->length > 0 && buffer->data[buffer->length - 1] != '?')
        buffer_add_text(buffer, "&");
    buffer_add_percent_encoded(buffer, key);
    buffer_add_text(buffer, "=");
    buffer_add_percent_encoded(buffer, value);
}

char *percent_decoded(const char *text, size_t length)
{
    int size;
    /* To libcurl, a length of 0 means the whole string. */
    CLEANUP(curl_free) char *decoded = must(curl_easy_unescape(NULL, length ? text : "", (int)length, &size));
    for (char *at = decoded; (at = memchr(at, '\0', (size_t)(decoded + size - at)));)
        *at = ' ';
    return xstrdup(decoded);
}
