/* Prometheus tells every node the same, and a reboot often raises an alert. So the first waiter to find it in
 * the way says so on the DaemonSet, or every handoff would cost each waiter a query and two status writes. */
#include "cycle/phases.h"

/* The node that asks for all may go away without a word. */
#define ASKING_GOOD_FOR (2 * MINUTES)
#define PATIENCE_IN_INTERVALS 10

static Usec least_patience(const Cycle *c)
{
    return PATIENCE_IN_INTERVALS * recheck_interval(c);
}

Usec draw_patience(Cycle *c)
{
    return least_patience(c) + random_below(c, least_patience(c));
}

static void record_blockage(Cycle *c, Usec blocked_since)
{
    bool about_prometheus = c->wait.blocker == CHECK_ALERTS || c->wait.blocker == CHECK_QUERIES;
    if (about_prometheus)
        become_witness(c, blocked_since);
}

void offer_to_ask_for_all(Cycle *c)
{
    if (!c->lock.blocked_since || c->now.cluster >= c->lock.coordinator_since + ASKING_GOOD_FOR)
        record_blockage(c, c->now.cluster);
}

/* Until even the most patient of the others has looked for itself. */
void keep_asking_for_all(Cycle *c)
{
    const Lock *lock = &c->lock;
    bool relied_on = c->now.cluster < lock->blocked_since + 2 * least_patience(c);
    if (relied_on && is_witness(c) && cluster_time_reached(c, lock->coordinator_since + ASKING_GOOD_FOR / 2))
        record_blockage(c, lock->blocked_since);
}

bool another_asks_for_all(Cycle *c)
{
    const Lock *lock = &c->lock;
    if (!lock->coordinator || lock->blocked_since <= c->wait.clear_at || is_witness(c))
        return false;
    if (lock->coordinator_since > c->now.cluster + ASKING_GOOD_FOR ||
        cluster_time_reached(c, lock->coordinator_since + ASKING_GOOD_FOR))
        return false;
    /* If it lasts, this node should find out for itself, and say so. */
    return !cluster_time_reached(c, lock->blocked_since + c->wait.patience);
}
