/* What a rollout will do, as `rota plan` shows it. Nothing in this folder does I/O. */
#pragma once

#include "drain/worklist.h"
#include "records/lock.h"

typedef enum Severity {
    MAY_FINISH,
    CANNOT_FINISH, /* The obstacle has no known end. */
    CANNOT_START,  /* The same, and the node gets no turn. */
} Severity;

typedef struct Obstacle {
    const char *kind; /* One word, for programs. */
    char *text;
    bool final; /* It has no known end, so the node cannot finish as things stand. */
} Obstacle;

/* A node, and the turn that it may get. */
typedef struct Turn {
    Node node;
    NodeTraits traits;
    const Settings *running;  /* Its agent's. NULL if it has none under this lock. */
    const Settings *settings; /* The same, or those that are tried in their place. */
    char *agent_problem;      /* Why that does not run, or NULL. */
    bool settings_unknown;    /* It has an agent, which has published none that can be read. */
    int pool_size;
    bool selected, needed;
    Purpose purpose;
    Settings *overruled; /* A shallow copy, if its purpose changes some. `settings` then points here. */

    Worklist *drain; /* Until it is judged. */
    StrList pods;    /* Those that will move. */
    Obstacle *obstacles;
    size_t obstacle_count;
    bool has_blocking_pod; /* By the running settings, while others are tried. */
    bool blocked;          /* It will get no turn. */
    Usec stuck_for;        /* Its drain will be rolled back after this long, or NEVER; 0 if it will finish. */

    size_t place;    /* From 1. */
    Usec start, end; /* 0 if there is none. */
    bool canary;
} Turn;

/* Starts zeroed, but for the first three. */
typedef struct Forecast {
    Usec now;
    Lock lock;
    char *lock_name;

    Turn *turns; /* Of all nodes. By name, once they are sorted. */
    size_t count;
    bool has_autoscaler;
    StrMap tools;  /* From the name of a node to another tool that is at work on it. */
    StrList notes; /* What the estimates assume, and what could not be found out. */

    Turn **order; /* Those that are needed and selected, from the first to go. */
    size_t order_count;
    Usec end;             /* Of the last of those that finish, or 0. */
    const Turn *tightest; /* The one whose window closes first, or one that misses it; or NULL. */
    Usec window_closes;   /* That window. */
    bool fits;
} Forecast;

void forecast_add_node(Forecast *forecast, const Node *node, bool selected);
void forecast_sort(Forecast *forecast);
Turn *forecast_find(const Forecast *forecast, const char *name);
PRINTF(2) void forecast_note(Forecast *forecast, const char *format, ...);
void forecast_clear(Forecast *forecast);

static inline bool turn_tries_settings(const Turn *turn)
{
    return turn->settings && turn->settings->given != turn->running->given;
}

/* One that the turn has already is left out. */
PRINTF(4) void turn_add_obstacle(Turn *turn, const char *kind, Severity severity, const char *format, ...);
/* `workload` is as in "Deployment apps/web". */
void turn_note_downtime(Turn *turn, const char *workload);
bool turn_has_obstacle(const Turn *turn, const char *kind);
bool turn_can_finish(const Turn *turn);
void turn_drop_drain(Turn *turn);

/* When the agent gives a drain up that it would wait `usually` for. */
Usec time_until_rollback(const Settings *settings, Usec usually);
