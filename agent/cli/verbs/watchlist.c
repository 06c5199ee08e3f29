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
        ARRAY_APPEND(watchlist->nodes, watchlist->count, (Awaited){.name = xstrdup(node->name)});
    Awaited *awaited = &watchlist->nodes[watchlist->count - 1];
    awaited->last_reboot = node->history.last_reboot;
    awaited->earlier_cycle = id_equal(&node->boot_id, &node->record.boot_id) ? 0 : node->record.cycle;
}

static void judge(Awaited *awaited, const Node *node, Usec now, char *line, size_t size)
{
    const Health *health = &node->history.health;
    bool is_earlier = awaited->earlier_cycle && health->cycle == awaited->earlier_cycle;
    if (is_earlier || node_steering(node, KEY_REQUESTED, now).set)
        awaited->last_reboot = node->history.last_reboot;
    bool restored = node->history.last_reboot != awaited->last_reboot;
    bool judged =
        restored || (node->record.state == RECORD_OK && health->cycle == node->record.cycle && !is_earlier);
    if (restored && health->verdict == HEALTH_PASSED) {
        awaited->outcome = PASSED;
        text_format(line, size, "passed, on kernel %s", node->kernel.text);
    } else if (judged && health->verdict > HEALTH_PASSED) {
        awaited->outcome = NOT_PASSED;
        text_format(line, size, "failed: %s", health->cause);
    } else if (node_is_overdue(node, now)) {
        awaited->outcome = NOT_PASSED;
        text_format(line, size, "failed: it has not come back within --lock-ttl");
    } else if (!restored && !node_is_in_cycle(node) && !node_steering(node, KEY_REQUESTED, now).set) {
        awaited->outcome = NOT_PASSED;
        text_format(line, size, "the request has expired, or was taken back");
    } else if (node->condition.required == ANSWER_NONE) {
        text_format(line, size, "no agent has reported from this node");
    } else if (node->condition.required == ANSWER_YES || restored) {
        text_format(line, size, "%s: %s", node->condition.reason, node->condition.message);
    } else {
        text_format(line, size, "waiting for its agent to see the request");
    }
}

static size_t count_of(const Watchlist *watchlist, unsigned outcome)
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
        judge(awaited, &node, kube_now(kube), line, sizeof(line));
    else
        TEXT_COPY(line, err.text);
    if (r == -ENOENT)
        awaited->outcome = NOT_PASSED;

    if (!streq(awaited->shown, line))
        printf("[%zu/%zu] %s: %s\n", count_of(watchlist, PASSED), watchlist->count, awaited->name, line);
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
        if (awaited->outcome != PASSED)
            TEXT_LIST_ADD(names, awaited->name);
    if (count_of(watchlist, UNDER_WAY) > 0)
        return error_set(err, -ETIMEDOUT,
                         "after %s these nodes have not passed: %s. The requests that are open stay",
                         duration_text(session->given.wait).text, names);
    if (names[0])
        return error_set(err, -EIO, "these nodes have not passed: %s", names);
    puts("every node has passed");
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
