/* What the parts of the running agent share. */
#pragma once

#include "base/loop.h"
#include "base/text.h"
#include "cycle/runner/cycle.h"
#include "drain/drain.h"
#include "kube/events.h"
#include "kube/informer.h"
#include "kube/stream.h"
#include "kube/tracker.h"
#include "metrics/server.h"
#include "notify/notify.h"
#include "probes/probe.h"

typedef struct Daemon Daemon;

typedef struct RunningCheck {
    Daemon *daemon;
    Check check;
    unsigned number;
    Probe *probe;
} RunningCheck;

/* The last failure of one kind of request, so that the log has it once. */
typedef struct Trouble {
    char text[768];
} Trouble;

typedef struct Tallies {
    Phase phase;
    Usec phase_since; /* Monotonic. */
    Usec time_in[PHASE_COUNT];
    uint64_t events[EVENT_COUNT];
} Tallies;

struct Daemon {
    Site site;
    Cycle *cycle;
    Timer *next_step;
    Timer *grace; /* From SIGTERM on. */
    bool done;

    KubeTracker *node, *lock;
    KubeInformer *tickets, *pods;
    bool node_read, lock_read;
    EffectKind effect;
    bool writing;      /* The effect is a write to the cluster, and has no reply yet. */
    char attempt[400]; /* What the effect does, to follow "cannot". */
    char *sought;      /* The name of the object that it looks for, if that may be gone. */
    KubeCall *call;
    KubeStream *list;
    Probe *reboot, *stopping_timer;
    Trouble troubles[EFFECT_COUNT], node_watch_trouble, lock_watch_trouble, tickets_trouble, pods_trouble;

    RunningCheck checks[CHECK_COUNT];
    Drain *drain, *survey;
    Timer *announcing;

    Status logged;
    KubeEvents *events;
    Notifier *notifier;
    Tallies tallies;
    HttpServer *server;
    struct Publisher *publisher;
};

/* Every input ends with this. It is safe inside libcurl's callbacks. */
static inline void daemon_step_soon(Daemon *daemon)
{
    timer_set_after(daemon->next_step, 0);
}
