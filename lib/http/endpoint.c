#include "http/endpoint.h"

#include "base/file.h"
#include "http/syntax.h"

#define TOKEN_SIZE_MAX ((size_t)32 * 1024)
#define SECRET_LENGTH_MIN 4

void endpoint_clear(Endpoint *endpoint)
{
    free(endpoint->url);
    free(endpoint->token_file);
    free(endpoint->ca_file);
    strlist_clear(&endpoint->headers);
}

int endpoint_login_count(const Endpoint *endpoint)
{
    const char *authority = strstr(endpoint->url, "://") + strlen("://");
    int count = !!endpoint->token_file + !!memchr(authority, '@', strcspn(authority, "/?#"));
    FOR_EACH (header, endpoint->headers.items, endpoint->headers.count)
        count += strncasecmp(*header, "authorization:", strlen("authorization:")) == 0;
    return count;
}

char *endpoint_url(const Endpoint *endpoint, const char *path, const char *query)
{
    const char *base = endpoint->url;
    size_t length = strcspn(base, "?#");
    const char *own_query = base + length;
    while (base[length - 1] == '/')
        length--;

    Buffer url = {0};
    buffer_add(&url, base, length);
    buffer_add_text(&url, path);
    buffer_add(&url, own_query, strcspn(own_query, "#"));
    if (query)
        buffer_printf(&url, "%c%s", *own_query == '?' ? '&' : '?', query);
    return buffer_take(&url);
}

int endpoint_add_headers(const Endpoint *endpoint, StrList *headers, Error *err)
{
    FOR_EACH (header, endpoint->headers.items, endpoint->headers.count)
        strlist_add(headers, *header);
    if (!endpoint->token_file)
        return 0;

    CLEANUP(free) char *token = NULL;
    if (file_read_text(endpoint->token_file, TOKEN_SIZE_MAX, &token, err) < 0)
        return err->code;
    if (is_empty(token))
        return error_set(err, -ENODATA, "the token file %s is empty", endpoint->token_file);
    CLEANUP(free) char *header = xasprintf("Authorization: Bearer %s", token);
    strlist_add(headers, header);
    return 0;
}

static bool holds_a_word_of(const char *text, const char *secrets, const char *separators)
{
    CLEANUP(free) char *copy = xstrdup(secrets);
    for (char *rest = copy, *word; (word = strsep(&rest, separators));)
        if (strlen(word) >= SECRET_LENGTH_MIN && strstr(text, word))
            return true;
    return false;
}

bool endpoint_is_echoed(const Endpoint *endpoint, const char *text)
{
    Error ignored;
    CLEAR(strlist_clear) StrList headers = {0};
    if (endpoint_add_headers(endpoint, &headers, &ignored) < 0)
        return true;
    FOR_EACH (header, headers.items, headers.count)
        if (holds_a_word_of(text, strchr(*header, ':') + 1, " ,;="))
            return true;

    CLEANUP(free) char *password = http_url_part(endpoint->url, CURLUPART_PASSWORD, CURLU_URLDECODE);
    CLEANUP(free) char *query = http_url_part(endpoint->url, CURLUPART_QUERY, 0);
    /* A login in the URL travels encoded, after that word. */
    return holds_a_word_of(text, password, "") || holds_a_word_of(text, query, "&=") ||
           strstr(text, "Basic ");
}
