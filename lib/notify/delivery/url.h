/* Splits a notification URL. libcurl decodes the parts, but its parser will not do for kured's URLs: it
 * reads the ID in discord://TOKEN@123 as an IPv4 address, refuses a bare '@' in a user's name and an empty
 * host as in teams://?host=, and ends the query at the '#' of color=#f00. */
#pragma once

#include "base/collections.h"
#include "base/error.h"

#define URL_PARTS_MAX 64

/* No string is NULL. All are decoded, but for the two that say otherwise. */
typedef struct Url {
    char *scheme; /* In small letters. */
    char *user, *password;
    char *host; /* With its port, as written. */
    char *path; /* Still encoded. */
    StrList segments;
    StrList keys, values; /* The query's, in order. */
    char *fragment;
} Url;

/* No error quotes the text. */
[[nodiscard]] int url_parse(const char *text, Url *ret, Error *err);
void url_clear(Url *url);

/* "" if there is none. */
const char *url_segment(const Url *url, size_t index);
/* The first value of exactly this key, or NULL. */
const char *url_parameter(const Url *url, const char *key);
/* Whether `host`, which may have a port or be NULL, is `domain` or below it. */
bool url_host_is_in(const char *host, const char *domain);
/* Whether `text` gives away any part that could be a secret. */
bool url_is_echoed(const Url *url, const char *text);
