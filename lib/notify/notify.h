/* Sends messages to chat, push and mail services without ever holding its caller up. */
#pragma once

#include "http/client.h"
#include "notify/targets.h"

#define NOTIFY_QUEUE_MAX 16
#define NOTIFY_TIMEOUT (10 * SECONDS)
#define NOTIFY_ATTEMPTS_MAX 3

typedef struct Notifier Notifier;

/* `targets` may be NULL, and must outlive the notifier. `on_idle`, which may be NULL, runs from the loop
 * each time that the last waiting message has been delivered or given up. It may free the notifier. */
Notifier *notifier_new(HttpClient *client, const NotifyTargets *targets, void (*on_idle)(void *userdata),
                       void *userdata);
/* Drops what has not been sent. */
void notifier_free(Notifier *notifier);
DEFINE_CLEANUP(Notifier, notifier_free)

/* Each target gets its messages in order, whatever the others do. Passing faults are retried, and a
 * failure is logged without secrets. A full queue drops its oldest waiting message. With no targets this
 * does nothing: the notifier stays idle and `on_idle` does not run. */
void notifier_send(Notifier *notifier, const char *message);
bool notifier_is_idle(const Notifier *notifier);
/* The latest failure since the notifier was last given a message while idle, or NULL. */
const char *notifier_last_failure(const Notifier *notifier);
