/* A service's API: where it is, and how to log in. */
#pragma once

#include "base/collections.h"
#include "base/error.h"

/* Starts zeroed and owns what it holds. */
typedef struct Endpoint {
    char *url;        /* Its path and query are kept; a user and password become basic authentication. */
    char *token_file; /* A bearer token, read for each request. Or NULL. */
    char *ca_file;    /* NULL: the system's authorities. */
    StrList headers;
} Endpoint;

void endpoint_clear(Endpoint *endpoint);
int endpoint_login_count(const Endpoint *endpoint);

/* `path` starts with a slash, and `query` may be NULL. Both are encoded already. The caller frees the URL. */
char *endpoint_url(const Endpoint *endpoint, const char *path, const char *query);
/* Adds its headers and its token. */
[[nodiscard]] int endpoint_add_headers(const Endpoint *endpoint, StrList *headers, Error *err);
/* Whether `text` gives away a login, a header's value or the query. */
bool endpoint_is_echoed(const Endpoint *endpoint, const char *text);
