/* What the operator's verbs share: their arguments, and a way to the API server. */
#pragma once

#include "cli/cluster/proxy.h"
#include "cli/terminal/arguments.h"
#include "kube/client.h"
#include "options/settings.h"

typedef struct Session {
    Arguments given;
    unsigned accepts;
    bool lock_located; /* `given` names the DaemonSet that has the lock, which a pool's does not. */
    cJSON *daemonset;  /* That one, as last read. */
    void *result;      /* For the verb to fill in. */

    Kube *kube;
    HttpClient *http;
    Proxy proxy;
    bool in_pod;
    Settings *own; /* Those of the agent in whose container this runs, with their secrets, or NULL. */
} Session;

typedef int SessionFn(Session *session, Error *err);

bool runs_as_plugin(void);

/* When --for, or else `fallback`, ends, or NEVER if both are 0. Call it after a request, which sets the
 * clock. */
static inline Usec session_end_time(const Session *session, Usec fallback)
{
    Usec duration = session->given.duration ? session->given.duration : fallback;
    return duration ? (kube_now(session->kube) + duration + SECONDS - 1) / SECONDS * SECONDS : NEVER;
}

/* Reads the words after the verb, connects, runs `verb`, reports its error, and returns the exit status. */
int session_run(int argc, char **argv, unsigned accepts, SessionFn *verb, void *result);
