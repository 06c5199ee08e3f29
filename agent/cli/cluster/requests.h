/* Requests that wait for their reply, for the operator's verbs. */
#pragma once

#include "kube/stream.h"

/* How often a compare-and-swap is tried. */
#define CONFLICTS_MAX 20

/* These fail with -ENOENT for an object that is gone, -EAGAIN for a conflict and -EACCES for a missing right.
 * `ret` may be NULL. */
[[nodiscard]] int request_now(Kube *kube, KubeRequest request, cJSON **ret, Error *err);
[[nodiscard]] int list_now(Kube *kube, KubeStreamRequest request, Error *err);
/* A merge patch. Takes `path` and `body`. */
[[nodiscard]] int patch_now(Kube *kube, char *path, char *body, Error *err);

/* Lets the loop run for a while, so that Ctrl-C is seen. */
void sleep_on_loop(Usec duration);
