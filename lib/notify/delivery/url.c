#include "notify/delivery/url.h"

#include <ctype.h>

#include "http/encoding.h"

#define SECRET_LENGTH_MIN 4

static int check_characters(const char *text, Error *err)
{
    for (const char *at = text; *at; at += utf8_char_length(at)) {
        if (iscntrl((unsigned char)*at) || utf8_char_length(at) == 0)
            return error_set(err, -EINVAL, "the URL holds a line break or another unprintable character");
        if (*at == '%' &&
            (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]) || after_prefix(at, "%00")))
            return error_set(err, -EINVAL, "the URL holds a bad escape: write a percent sign as %%25");
    }
    return 0;
}

static char *decode(const char *text, size_t length, bool plus_is_space)
{
    CLEANUP(free) char *copy = xstrndup(text, length);
    for (char *at = copy; plus_is_space && (at = strchr(at, '+'));)
        *at = ' ';
    return percent_decoded(copy, length);
}

static void add_decoded(StrList *list, const char *text, size_t length, bool plus_is_space)
{
    CLEANUP(free) char *decoded = decode(text, length, plus_is_space);
    strlist_add(list, decoded);
}

static const char *read_authority(const char *text, Url *url)
{
    const char *end = text + strcspn(text, "/?#");
    const char *at = NULL;
    for (const char *each = text; each < end; each++)
        at = *each == '@' ? each : at;
    size_t login_length = at ? (size_t)(at - text) : 0;
    const char *colon = memchr(text, ':', login_length);
    url->user = decode(text, colon ? (size_t)(colon - text) : login_length, false);
    url->password = colon ? decode(colon + 1, (size_t)(at - colon - 1), false) : xstrdup("");
    const char *host = at ? at + 1 : text;
    url->host = xstrndup(host, (size_t)(end - host));
    return end;
}

static const char *read_path(const char *text, Url *url)
{
    const char *end = text + strcspn(text, "?#");
    Buffer path = {0};
    for (const char *at = text; at < end; at++)
        buffer_printf(&path, isgraph((unsigned char)*at) ? "%c" : "%%%02X", (unsigned char)*at);
    url->path = buffer_take(&path);

    while ((text += strspn(text, "/")) < end) {
        size_t length = strcspn(text, "/?#");
        add_decoded(&url->segments, text, length, false);
        text += length;
    }
    return end;
}

static const char *read_query(const char *text, Url *url)
{
    while (*text == '?' || *text == '&') {
        const char *key = ++text;
        /* In color=#f00 or rooms=a,#b nobody means a fragment. */
        while (*text && *text != '&' && (*text != '#' || text[-1] == '=' || text[-1] == ','))
            text++;
        const char *equals = memchr(key, '=', (size_t)(text - key));
        const char *value = equals ? equals + 1 : text;
        if (text == key)
            continue;
        add_decoded(&url->keys, key, (size_t)((equals ? equals : text) - key), true);
        add_decoded(&url->values, value, (size_t)(text - value), true);
    }
    return text;
}

int url_parse(const char *text, Url *ret, Error *err)
{
    size_t scheme_length = 0;
    while (isalpha((unsigned char)text[scheme_length]) || text[scheme_length] == '+')
        scheme_length++;
    const char *rest = after_prefix(text + scheme_length, "://");
    if (!rest || scheme_length == 0)
        return error_set(err, -EINVAL, "the URL must start with a scheme and \"://\"");
    if (check_characters(text, err) < 0)
        return err->code;

    CLEAR(url_clear) Url url = {.scheme = xstrndup(text, scheme_length)};
    for (char *at = url.scheme; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    rest = read_query(read_path(read_authority(rest, &url), &url), &url);
    url.fragment = *rest ? decode(rest + 1, strlen(rest + 1), false) : xstrdup("");
    if (url.segments.count + url.keys.count > URL_PARTS_MAX)
        return error_set(err, -E2BIG, "the URL has more than %d segments and parameters", URL_PARTS_MAX);
    *ret = url;
    url = (Url){0};
    return 0;
}

void url_clear(Url *url)
{
    free(url->scheme);
    free(url->user);
    free(url->password);
    free(url->host);
    free(url->path);
    strlist_clear(&url->segments);
    strlist_clear(&url->keys);
    strlist_clear(&url->values);
    free(url->fragment);
    *url = (Url){0};
}

const char *url_segment(const Url *url, size_t index)
{
    return index < url->segments.count ? url->segments.items[index] : "";
}

const char *url_parameter(const Url *url, const char *key)
{
    int index = text_index((const char *const *)url->keys.items, url->keys.count, key);
    return index < 0 ? NULL : url->values.items[index];
}

bool url_host_is_in(const char *host, const char *domain)
{
    size_t length = host ? strcspn(host, ":") : 0, tail = strlen(domain);
    return host && length >= tail && strncasecmp(host + length - tail, domain, tail) == 0 &&
           (length == tail || host[length - tail - 1] == '.');
}

static bool holds_any(const char *text, char *const *parts, size_t count)
{
    FOR_EACH (part, parts, count)
        if (strlen(*part) >= SECRET_LENGTH_MIN && strcasestr(text, *part))
            return true;
    return false;
}

bool url_is_echoed(const Url *url, const char *text)
{
    char *const authority[] = {url->user, url->password, url->host};
    return holds_any(text, authority, ARRAY_SIZE(authority)) ||
           holds_any(text, url->segments.items, url->segments.count) ||
           holds_any(text, url->values.items, url->values.count);
}
