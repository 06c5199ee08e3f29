/* Where notifications go: shoutrrr's URLs and plain webhooks, checked once. No I/O. */
#pragma once

#include "base/collections.h"
#include "base/error.h"

#define NOTIFY_TARGETS_MAX 16

typedef struct Target Target;

typedef struct NotifyTargets {
    Target *items[NOTIFY_TARGETS_MAX];
    size_t count;
    const char *node, *cluster; /* Who sends. They are borrowed, and may be NULL. */
    StrList retired;            /* A line for each URL whose service has closed. */
    StrList warnings;           /* And for each with an option that has no effect. */
} NotifyTargets;

/* Makes *targets if it is NULL. No error quotes a secret. */
[[nodiscard]] int notify_targets_add(NotifyTargets **targets, const char *url, Error *err);
/* A webhook that takes Slack's format, on any host. `username` and `channel` may be NULL. */
[[nodiscard]] int notify_targets_add_slack(NotifyTargets **targets, const char *webhook, const char *username,
                                           const char *channel, Error *err);
void notify_targets_free(NotifyTargets *targets);
