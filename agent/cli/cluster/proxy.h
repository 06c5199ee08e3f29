/* `kubectl proxy` on a private socket, so that whatever login kubectl has is ours too. */
#pragma once

#include <sys/types.h>

#include "base/collections.h"
#include "base/error.h"

/* Starts zeroed. */
typedef struct Proxy {
    pid_t keeper; /* kubectl's parent. It ends kubectl once `lifeline` is closed, also if we are killed. */
    int lifeline;
    char *socket_path;
} Proxy;

/* Blocks until it serves. `flags` go to kubectl. It shares our standard input and error, so a credential
 * plugin can prompt. Call proxy_stop whatever the result. */
[[nodiscard]] int proxy_start(Proxy *proxy, const StrList *flags, Error *err);
void proxy_stop(Proxy *proxy);
