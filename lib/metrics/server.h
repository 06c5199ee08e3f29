/* A small server for GET requests: libmicrohttpd, driven from the loop. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct HttpServer HttpServer;

typedef struct HttpRoute {
    const char *path;
    const char *content_type;
    /* Writes the body and returns the status. */
    unsigned (*answer)(Buffer *body, void *userdata);
} HttpRoute;

/* An empty `host` means every address. `routes` ends with a NULL path, and must outlive the server. */
[[nodiscard]] int http_server_new(const char *host, int port, const HttpRoute *routes, void *userdata,
                                  HttpServer **ret, Error *err);
void http_server_free(HttpServer *server);
