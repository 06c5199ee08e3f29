/* Following nodes for --wait, until each has reached a goal or cannot. */
#pragma once

#include "cli/cluster/session.h"
#include "records/node.h"

typedef enum Standpoint {
    UNDER_WAY,
    REACHED,
    MISSED,
} Standpoint;

typedef struct Awaited {
    char *name;
    Usec last_reboot; /* The last that did not use a request up. */
    Usec cycle;       /* The one that the node was in, or 0. */
    bool had_booted;  /* In that cycle. */
    Id kernel;        /* The watchlist's. */
    char *shown;
    Standpoint outcome;
} Awaited;

typedef struct Goal {
    /* `line` gets what to show of the node. */
    Standpoint (*judge)(Awaited *awaited, const Node *node, Usec now, char line[MESSAGE_SIZE]);
    const char *reached, *missed; /* As in "every node has passed", and "these nodes have not passed". */
    const char *afterwards;       /* What still stands after a timeout. */
} Goal;

typedef struct Watchlist {
    const Goal *goal;
    Id kernel; /* The least that a node has to end up on, or empty. */
    Awaited *nodes;
    size_t count;
} Watchlist;

/* With the Node as it is when the verb's change is written. */
void watchlist_expect(Watchlist *watchlist, const Node *node);
/* Prints each change. Fails unless all have reached the goal within --wait. */
[[nodiscard]] int watchlist_await(Watchlist *watchlist, Session *session, Error *err);
void watchlist_clear(Watchlist *watchlist);
