/* `kubectl proxy` on a private socket, so that whatever login kubectl has is ours too. */
#pragma once

#include <sys/types.h>

#include "base/collections.h"
#include "base/error.h"

typedef struct Proxy {
    pid_t pid;
    char *folder, *socket_path;
} Proxy;

/* Blocks until it serves. `flags` go to kubectl. Call proxy_stop whatever the result. */
[[nodiscard]] int proxy_start(Proxy *proxy, const StrList *flags, Error *err);
void proxy_stop(Proxy *proxy);
