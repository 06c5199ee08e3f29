/* The requests that carry one message to one target, as data. No I/O. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "notify/delivery/mail.h"
#include "notify/delivery/url.h"

#define DELIVERY_REQUESTS_MAX 64
#define NOTIFY_MESSAGE_SIZE_MAX 2000

typedef struct Delivery Delivery;
typedef struct Request Request;
typedef struct Target Target;

struct Request {
    Request *next;
    char *method; /* NULL: POST, or GET if there is no body. */
    Buffer url;
    StrList headers;
    char *user, *password; /* For basic authentication, or NULL. */
    Buffer body;
    bool body_is_secret; /* Then no redirect takes it to another host. */
    Mail *mail;          /* Then `url` is an SMTP server's and the rest is unused. */
    /* Judges a 2xx reply, which is NULL unless it is JSON, and may add requests. Optional. */
    int (*on_reply)(Delivery *delivery, const Target *target, const cJSON *reply, Error *err);
};

struct Delivery {
    const char *node, *cluster; /* Who sends. They are borrowed, and may be NULL. */
    uint64_t id;       /* Random. It is new for each message, and the same when that is sent again. */
    char *original;    /* The message as it was given. */
    char *message;     /* With the cluster's name in front, in the service's markup. */
    Request *requests; /* They are sent one by one. One that fails does not stop the rest. */
    char *session;     /* A login's token. It stays from message to message, until a 401. */
    char unused[128];  /* Options that have no effect here. */
};

/* Adds a request to the end. What goes into the URL must be encoded already. */
PRINTF(2) Request *delivery_add(Delivery *delivery, const char *url_format, ...);
/* The same for an http or https URL that needs no change. */
Request *delivery_add_as_given(Delivery *delivery, const Url *url);
void delivery_drop_first(Delivery *delivery);
/* Frees the message and its requests. */
void delivery_reset(Delivery *delivery);

void request_add_segment(Request *request, const char *text);
void request_add_parameter(Request *request, const char *key, const char *value);
/* Replaces a header of the same name. An empty value adds nothing. */
void request_set_header(Request *request, const char *name, const char *value);
void request_set_authorization(Request *request, const char *kind, const char *credentials);
void request_set_basic_login(Request *request, const char *user, const char *password);
void request_set_body(Request *request, const char *content_type, const char *body);
/* Frees `body`. */
void request_take_json(Request *request, cJSON *body);
/* Adds to a form in the body. An empty value adds nothing. */
void request_add_field(Request *request, const char *key, const char *value);

/* An on_reply for APIs that say {"ok":true}. */
int reply_says_ok(Delivery *delivery, const Target *target, const cJSON *reply, Error *err);

/* An empty value adds nothing. */
void json_add_if_set(cJSON *object, const char *key, const char *value);
/* Slack's and Mattermost's icon_url or icon_emoji. */
void json_add_icon(cJSON *object, const char *icon);

/* Templates can be a service's own JSON, but other notices never are. */
bool message_is_json(const char *message);
/* The lines that are not empty. The last one holds all that are past `most`. The caller owns the list. */
StrList message_lines(const char *message, size_t most);
/* Valid UTF-8 of at most `size` bytes, ending in "..." if it was cut. The caller owns it. */
char *message_cut(const char *message, size_t size);
