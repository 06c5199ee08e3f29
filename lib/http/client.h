/* libcurl's multi interface on the loop. Every request has a deadline and a size cap. */
#pragma once

#include <curl/curl.h>

#include "base/collections.h"
#include "base/usec.h"

#define HTTP_REPLY_SIZE_DEFAULT ((size_t)64 * 1024)

typedef struct HttpClient HttpClient;
typedef struct HttpCall HttpCall;

/* Lives only during the callback. */
typedef struct HttpReply {
    long status;         /* 0 when no whole reply came. */
    const char *failure; /* Then why. It never holds the URL's path, query or password. */
    bool unsent;         /* Then whether the request certainly never left. */
    const char *body;    /* Followed by a NUL. Empty if `on_data` took it. */
    size_t body_length;
    Usec retry_after;     /* 0 without the header. */
    const char *location; /* Where a redirect points, made absolute, or NULL. It may hold secrets. */
} HttpReply;

typedef struct HttpRequest {
    const char *url;
    const char *method;     /* NULL: GET, or POST with a body. */
    const StrList *headers; /* "Name: value". One with a line break fails the request. */
    const char *body;
    const char *user, *password; /* For basic authentication. Optional. */
    Usec timeout;
    size_t reply_size_max;   /* 0: HTTP_REPLY_SIZE_DEFAULT. */
    const char *ca_file;     /* Trust this alone, reading it anew for each connection. */
    const char *unix_socket; /* Connect here instead. */

    /* Sets further options on the handle before it starts. */
    void (*configure)(CURL *easy, void *userdata);
    /* The Date header, as soon as it comes. */
    void (*on_date)(Usec date, void *userdata);
    /* Takes a 200 reply piece by piece, outside the size cap; false ends the request. It runs inside
     * libcurl, so it must not start or cancel a request. */
    bool (*on_data)(const char *bytes, size_t length, void *userdata);
    /* Runs once, from the loop, never from within http_start. The call is gone by then. */
    void (*on_done)(const HttpReply *reply, void *userdata);
    void *userdata;
} HttpRequest;

HttpClient *http_client_new(void);
/* Cancels what is still running. */
void http_client_free(HttpClient *client);
DEFINE_CLEANUP(HttpClient, http_client_free)

/* Copies what it needs of `request`. */
HttpCall *http_start(HttpClient *client, const HttpRequest *request);
/* No callback follows. Accepts NULL. */
void http_cancel(HttpCall *call);
