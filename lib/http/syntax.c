#include "http/syntax.h"

#include <ctype.h>

#include "base/text.h"

DEFINE_CLEANUP(CURLU, curl_url_cleanup)
DEFINE_CLEANUP(char, curl_free)

bool http_is_url(const char *text)
{
    return strncasecmp(text, "http://", strlen("http://")) == 0 ||
           strncasecmp(text, "https://", strlen("https://")) == 0;
}

int http_check_url(const char *text, Error *err)
{
    if (!http_is_url(text))
        return error_set(err, -EINVAL, "the URL must start with http:// or https://");
    return http_check_any_url(text, err);
}

int http_check_any_url(const char *text, Error *err)
{
    /* libcurl would take the path's first word for the host. */
    if (strstr(text, ":///") == strchr(text, ':'))
        return error_set(err, -EINVAL, "the URL has no host");
    CLEANUP(curl_url_cleanup) CURLU *url = must(curl_url());
    CURLUcode code = curl_url_set(url, CURLUPART_URL, text, 0);
    if (code != CURLUE_OK)
        return error_set(err, -EINVAL, "the URL cannot be read: %s", curl_url_strerror(code));
    return 0;
}

char *http_url_part(const char *text, CURLUPart part, unsigned flags)
{
    CLEANUP(curl_url_cleanup) CURLU *url = must(curl_url());
    CLEANUP(curl_free) char *value = NULL;
    if (curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK)
        curl_url_get(url, part, &value, flags);
    return xstrdup(value);
}

char *http_url_origin(const char *text)
{
    if (!http_is_url(text))
        return NULL;
    CLEANUP(free) char *host = http_url_part(text, CURLUPART_HOST, 0);
    CLEANUP(free) char *port = http_url_part(text, CURLUPART_PORT, 0);
    CLEANUP(free) char *user = http_url_part(text, CURLUPART_USER, 0);
    CLEANUP(free) char *path = http_url_part(text, CURLUPART_PATH, 0);
    bool has_more = !streq(path, "/") || strpbrk(text, "?#");
    return xasprintf("%.*s://%s%s%s%s%s", (int)strcspn(text, ":"), text, user ? "(hidden)@" : "",
                     host ? host : "", port ? ":" : "", port ? port : "", has_more ? "/(hidden)" : "");
}

bool http_is_token(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && !strchr("!#$%&'*+-.^_`|~", text[i]))
            return false;
    return length > 0;
}

int http_check_header(const char *text, Error *err)
{
    const char *colon = strchr(text, ':');
    if (!colon || !http_is_token(text, (size_t)(colon - text)))
        return error_set(err, -EINVAL, "a header must start with its name and a colon");
    if (!colon[1 + strspn(colon + 1, " \t")])
        return error_set(err, -EINVAL, "a header has no value");
    for (const char *at = colon; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\t')
            return error_set(err, -EINVAL, "a header holds a line break or another control character");
    return 0;
}
