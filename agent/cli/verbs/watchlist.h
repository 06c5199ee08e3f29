/* Following requested reboots until every node has its verdict. */
#pragma once

#include "cli/cluster/session.h"
#include "records/node.h"

typedef struct Awaited {
    char *name;
    Usec last_reboot;   /* The last that did not use the request up. */
    Usec earlier_cycle; /* One that had booted before the request, or 0. */
    char *shown;
    enum {
        UNDER_WAY,
        PASSED,
        NOT_PASSED
    } outcome;
} Awaited;

/* Starts zeroed. */
typedef struct Watchlist {
    Awaited *nodes;
    size_t count;
} Watchlist;

/* With the Node as it is when the request is written. */
void watchlist_expect(Watchlist *watchlist, const Node *node);
/* Prints each change. Fails unless all have passed within --wait. */
[[nodiscard]] int watchlist_await(Watchlist *watchlist, Session *session, Error *err);
void watchlist_clear(Watchlist *watchlist);
