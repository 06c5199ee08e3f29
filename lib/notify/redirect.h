/* Follows redirects as Go's net/http does, but keeps credentials at the server that they are for. libcurl's
 * own following would hand users' headers and secret bodies to any host. No I/O. */
#pragma once

#include "notify/delivery/service.h"

#define REDIRECTS_MAX 10

/* Where one attempt at a request stands. */
typedef struct Hop {
    const Request *request;
    char *url;
    StrList headers;
    const char *method, *body;   /* Borrowed from the request, or NULL. */
    const char *user, *password; /* The same. */
    int redirects;
    bool abroad; /* It has left the first host, or TLS. Coming back does not restore the credentials. */
} Hop;

/* Clears `hop` first. `request` must outlive it. */
void hop_begin(Hop *hop, const Request *request);
void hop_clear(Hop *hop);

bool status_is_redirect(long status);
/* Moves `hop` to `location`, an absolute URL, or says why it must not go there. No error quotes a URL. */
[[nodiscard]] int hop_follow(Hop *hop, long status, const char *location, const Target *target,
                             const Delivery *delivery, Error *err);
