/* What the operator's verbs share: their flags, and a way to the API server. */
#pragma once

#include "cli/proxy.h"
#include "kube/client.h"

/* What a verb accepts, beyond the flags that all do. */
enum {
    TAKES_NODES = 1 << 0,
    NEEDS_NODES = 1 << 1 | TAKES_NODES,
    TAKES_OUTPUT = 1 << 2, /* -o and --watch */
    TAKES_WAIT = 1 << 3,
    TAKES_REASON = 1 << 4,
};

typedef struct Session {
    StrList words;
    char *ds_name, *ds_namespace, *lock_annotation;
    bool json, watch;
    Usec wait;

    Kube *kube;
    HttpClient *http;
    Proxy proxy;
    StrList kubectl_flags;
    bool in_pod;
} Session;

bool runs_as_plugin(void);

/* Reads the words after the verb, connects, runs `verb`, reports its error, and returns the exit status. */
int session_run(int argc, char **argv, unsigned accepts, int (*verb)(Session *session, Error *err));
