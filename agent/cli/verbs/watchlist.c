#include "cli/verbs/watchlist.h"

#include <stdio.h>

#include "base/array.h"
#include "base/loop.h"
#include "base/text.h"
#include "cli/cluster/nodes.h"
#include "cli/cluster/requests.h"

/* A round reads each node that is left, so it takes longer with more of them. */
#define ROUND_EVERY (1 * SECONDS)
#define TIME_PER_NODE (50 * MILLISECONDS)

void watchlist_expect(Watchlist *watchlist, const Node *node)
{
    /* The write is tried again after a conflict. */
    if (watchlist->count == 0 || !streq(watchlist->nodes[watchlist->count - 1].name, node->name))
        ARRAY_APPEND(watchlist->nodes, watchlist->count,
                     (Awaited){.name = xstrdup(node->name), .kernel = watchlist->kernel});
    Awaited *awaited = &watchlist->nodes[watchlist->count - 1];
    awaited->last_reboot = node->history.last_reboot;
    awaited->cycle = node->record.cycle;
    awaited->had_booted = !id_equal(&node->boot_id, &node->record.boot_id);
}

static size_t count_of(const Watchlist *watchlist, Standpoint outcome)
{
    size_t count = 0;
    FOR_EACH (awaited, watchlist->nodes, watchlist->count)
        count += awaited->outcome == outcome;
    return count;
}

/* The API server may be on one of the nodes, so its faults pass. */
static void look_at(Watchlist *watchlist, Awaited *awaited, Kube *kube)
{
    Error err;
    char line[MESSAGE_SIZE];
    CLEAR(node_clear) Node node = {0};
    int r = read_node(kube, awaited->name, &node, &err);
    if (r >= 0)
        awaited->outcome = watchlist->goal->judge(awaited, &node, kube_now(kube), line);
    else
        TEXT_COPY(line, err.text);
    if (r == -ENOENT)
        awaited->outcome = MISSED;

    if (!streq(awaited->shown, line))
        printf("[%zu/%zu] %s: %s\n", count_of(watchlist, REACHED), watchlist->count, awaited->name, line);
    fflush(stdout);
    str_replace(&awaited->shown, line);
}

int watchlist_await(Watchlist *watchlist, Session *session, Error *err)
{
    for (Usec deadline = clock_monotonic() + session->given.wait;;) {
        FOR_EACH (awaited, watchlist->nodes, watchlist->count)
            if (awaited->outcome == UNDER_WAY)
                look_at(watchlist, awaited, session->kube);
        Usec left = deadline - clock_monotonic(), pending = (Usec)count_of(watchlist, UNDER_WAY);
        if (left <= 0 || pending == 0)
            break;
        sleep_on_loop(usec_min(left, jittered(ROUND_EVERY + pending * TIME_PER_NODE)));
    }

    char names[400] = "";
    FOR_EACH (awaited, watchlist->nodes, watchlist->count)
        if (awaited->outcome != REACHED)
            TEXT_LIST_ADD(names, awaited->name);
    const Goal *goal = watchlist->goal;
    if (count_of(watchlist, UNDER_WAY) > 0)
        return error_set(err, -ETIMEDOUT, "after %s these nodes %s: %s. %s",
                         duration_text(session->given.wait).text, goal->missed, names, goal->afterwards);
    if (names[0])
        return error_set(err, -EIO, "these nodes %s: %s", goal->missed, names);
    printf("every node %s\n", goal->reached);
    return 0;
}

void watchlist_clear(Watchlist *watchlist)
{
    FOR_EACH (awaited, watchlist->nodes, watchlist->count) {
        free(awaited->name);
        free(awaited->shown);
    }
    free(watchlist->nodes);
}
