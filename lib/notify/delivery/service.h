/* What a notification service is: a scheme, its options, and a function from a message to requests. A new
 * one needs that in services/, and a row in services/table.c and table.h. */
#pragma once

#include "notify/delivery/cluster_name.h"
#include "notify/delivery/request.h"
#include "notify/delivery/url.h"

typedef struct Target Target;

typedef enum OptionKind {
    OPTION_TEXT,
    OPTION_BOOLEAN,
    OPTION_INTEGER,
    OPTION_CHOICE,
    OPTION_UNUSED, /* shoutrrr takes it too, and sends nothing for it. */
} OptionKind;

typedef struct Option {
    const char *names; /* With commas. The first is the one to ask for. */
    OptionKind kind;
    const char *choices; /* With commas. A value takes their spelling. */
} Option;

#define OPTIONS(...) .options = ((const Option[]){__VA_ARGS__, {0}})

#define ANY_PATH URL_PARTS_MAX

/* The parts of a URL that a service has a use for. Any other is refused, so that none is dropped. */
typedef struct UrlParts {
    enum {
        TAKES_USER = 1 << 0,
        TAKES_PASSWORD = 1 << 1,
        TAKES_LOGIN = TAKES_USER | TAKES_PASSWORD,
    } login;
    size_t segments; /* Of the path, at most. */
    bool fragment;
    const char *host; /* The word that stands in its place, if the service has one address. */
} UrlParts;

typedef struct Service {
    const char *form; /* Of its URL, for errors. */
    /* Adds the requests for the delivery's message, or fails if the URL is wrong. It is tried once at start,
     * and whether it fails must not depend on the message. */
    int (*compose)(Delivery *delivery, const Target *target, Error *err);
    const Option *options;  /* Any other key is an error. NULL leaves the query to `compose`. */
    Markup markup;          /* What it makes of a message's text. */
    bool has_plain_address; /* Its path and query hold no token of ours, so a redirect may take them along. */
    UrlParts takes;
} Service;

struct Target {
    const Service *service;
    Url url;
    StrMap options; /* Those that are not empty, under their first names. */
};

/* Fails with "NAME is missing" if `value` is empty. */
[[nodiscard]] int require(const char *value, const char *name, Error *err);
[[nodiscard]] int boolean_parse(const char *name, const char *text, bool *ret, Error *err);

/* NULL if it is not given. */
const char *option(const Target *target, const char *name);
const char *option_or(const Target *target, const char *name, const char *fallback);
bool option_is_on(const Target *target, const char *name, bool fallback);
int64_t option_integer(const Target *target, const char *name, int64_t fallback);
/* The items between commas that are not empty. The caller owns the list. */
StrList option_list(const Target *target, const char *name);
/* "https", unless the option scheme or disabletls says "http". */
const char *option_scheme(const Target *target);
/* Adds the options of these names, separated by commas, that are given. */
void json_add_options(cJSON *object, const Target *target, const char *names);

/* Replaces the delivery's requests with those for `message`, which it takes. */
[[nodiscard]] int target_compose(const Target *target, Delivery *delivery, char *message, Error *err);

/* Whether `text` gives away a part of the target's URL, or the token of a login. */
bool target_is_echoed(const Target *target, const Delivery *delivery, const char *text);

/* Fails with "NAME would not be used" unless `value` is empty. */
[[nodiscard]] int refuse_unused(const char *value, const char *name, Error *err);
[[nodiscard]] int target_check_parts(const Target *target, Error *err);
/* Checks the query against the service's options and fills target->options. */
[[nodiscard]] int target_read_options(Target *target, Error *err);
