#pragma once

#include "base/loop.h"
#include "base/text.h"
#include "checks/probe.h"
#include "cycle/cycle.h"
#include "drain/drain.h"
#include "http/server.h"
#include "kube/events.h"
#include "kube/stream.h"
#include "kube/tracker.h"
#include "notify/notify.h"

typedef struct Daemon Daemon;

typedef struct RunningCheck {
    Daemon *daemon;
    Check check;
    unsigned ticket;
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
    uint64_t news[EVENT_COUNT];
} Tallies;

struct Daemon {
    Site site;
    Cycle *cycle;
    Timer *next_step;
    bool stopping;

    KubeTracker *node, *lock;
    bool node_read, lock_read;
    ActionKind action;
    char attempt[400]; /* What the action does, to follow "cannot". */
    KubeCall *call;
    KubeStream *list;
    Probe *reboot;
    Trouble troubles[ACTION_COUNT], node_watch_trouble, lock_watch_trouble;

    RunningCheck checks[CHECK_COUNT];
    Drain *drain, *survey;
    Timer *announcing;

    Status logged;
    KubeEvents *events;
    Notifier *notifier;
    Tallies tallies;
    HttpServer *server;
};

/* Every input ends with this. It is safe inside libcurl's callbacks. */
static inline void daemon_step_soon(Daemon *daemon)
{
    timer_set_after(daemon->next_step, 0);
}

/* watches.c */
void watches_open(Daemon *daemon);
void watches_close(Daemon *daemon);

/* actions.c */
void actions_start(Daemon *daemon, const Action *action);
/* Ends the action in hand. */
void actions_on_reply(const KubeReply *reply, void *userdata);
void actions_close(Daemon *daemon);

/* checks.c */
void checks_open(Daemon *daemon);
void checks_follow(Daemon *daemon, const Step *step);
/* Events or notifications have run out. */
void checks_on_announced(void *userdata);
void checks_close(Daemon *daemon);

/* reports.c: the log, Events and notifications. */
void report_changes(Daemon *daemon);
/* Logs a `problem` that is new, or with NULL the end of one. */
void report_trouble(Trouble *trouble, const char *attempt, const char *problem);

/* routes.c: metrics and health. */
extern const HttpRoute ROUTES[];
