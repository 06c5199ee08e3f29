#include "cycle/stages/workloads.h"

#include "cycle/core/health.h"
#include "cycle/core/limits.h"
#include "cycle/stages/evict.h"
#include "cycle/stages/others_probation.h"

/* The pods of one workload that are not terminating. New ones are from after the baseline. */
typedef struct Count {
    const char *name; /* NULL if it has no pod. */
    int lost, ready;
    int new_ready, new_unready;
    int undecided; /* New, and the scheduler has yet to say. */
} Count;

static bool is_new(const Baseline *baseline, const SeenPod *pod)
{
    return !pod->terminating && pod->created + 2 * START_TIME_RESOLUTION > baseline->taken;
}

static Count count_pods(const Facts *facts, Digest workload)
{
    const Baseline *baseline = own_baseline(facts);
    const Sighting *seen = &facts->seen[CHECK_DISPLACED_PODS];
    Count count = {.lost = (int)digests_count(&baseline->displaced, workload)};
    FOR_EACH (pod, seen->pods, seen->pod_count) {
        if (pod->owner != workload || pod->terminating)
            continue;
        /* One that has come back to this node counts for its verdict, which waits for it. */
        bool ready = pod->ready ||
                     (streq(pod->node, facts->node.name) && digests_have(&baseline->evicted, pod->revision));
        count.name = pod->key;
        count.ready += ready;
        count.new_ready += is_new(baseline, pod) && ready;
        count.new_unready += is_new(baseline, pod) && !ready;
        count.undecided += is_new(baseline, pod) && !pod->node[0] && !pod->unschedulable;
    }
    return count;
}

/* NULL if it is gone, is of another kind, or could not be listed. */
static const SeenObject *find_controller(const Facts *facts, Digest workload)
{
    return sighting_find_object(&facts->seen[CHECK_CONTROLLERS], workload);
}

/* Whether its controller has yet to make a replacement, or the scheduler to answer. */
static bool any_is_unplaced(const Facts *facts, bool *ret_uncreated)
{
    const Digests *displaced = &own_baseline(facts)->displaced;
    bool undecided = false;
    FOR_EACH (workload, displaced->items, displaced->count) {
        Count count = count_pods(facts, *workload);
        const SeenObject *controller = find_controller(facts, *workload);
        undecided |= count.undecided > 0;
        *ret_uncreated |= count.new_ready + count.new_unready < count.lost &&
                          !(controller && count.ready + count.new_unready >= controller->wanted);
    }
    return undecided || *ret_uncreated;
}

/* The longest that the replacements which are starting on updated nodes may take, or 0 if there are none. */
static Usec find_starting(const Facts *facts, const Settings *settings, Usec created_by,
                          char names[CAUSE_SIZE])
{
    const Baseline *baseline = own_baseline(facts);
    const Probation *probation = &facts->probation;
    const Sighting *seen = &facts->seen[CHECK_DISPLACED_PODS];
    Usec timeout = settings->daemonset_ready_timeout, longest = 0;
    FOR_EACH (pod, seen->pods, seen->pod_count) {
        Digest node = DIGEST_OF(pod->node);
        bool failed = digests_have(&probation->failed, node);
        if (pod->ready || !is_new(baseline, pod) || pod->created > created_by ||
            !digests_have(&baseline->evicted, pod->revision) ||
            !(failed || (!probation->carried && digests_have(&probation->names, node))))
            continue;
        text_format(names, CAUSE_SIZE, "%s%s%s on %s", names, names[0] ? ", " : "", pod->name, pod->node);
        /* A node that has not failed yet will first, and that ends this cycle too. */
        Usec allowed = failed ? timeout : 2 * (timeout + OWN_AGENT_SPEAKS_WITHIN);
        longest = usec_max(longest, allowed + start_allowance(pod, timeout));
    }
    return longest;
}

typedef struct Replacing {
    Usec began;   /* By Facts.watched. */
    Usec drained; /* In the API server's time. */
    Stopwatch own_started;
} Replacing;

static Result await_own_replacements(const Facts *facts, const Settings *settings, const StageState *state,
                                     const Replacing *replacing)
{
    Usec waited = facts->watched - replacing->began;
    Answer listed = answer_since(facts, settings, CHECK_DISPLACED_PODS, state->entered);
    Result poll = poll_gently(facts, CHECK_DISPLACED_PODS, state->entered);
    if (listed != ANSWER_YES)
        return listed == ANSWER_NONE ? poll
                                     : hold_back(facts, poll, time_watched_since(facts, state->entered),
                                                 facts->answers[CHECK_DISPLACED_PODS].detail);

    char names[CAUSE_SIZE] = "";
    Usec allowed = find_starting(facts, settings, replacing->drained + PLACED_WITHIN, names);
    if (allowed > 0 && waited >= allowed)
        return fail_because("these replacements did not start on nodes that have the update: %s", names);
    if (allowed > 0)
        return with_status(poll, REASON_DRAINING,
                           "the node is drained, but the %s waits until these replacements have started on "
                           "nodes that have the update: %s",
                           step_after_drain(facts), names);
    bool uncreated = false;
    if (!any_is_unplaced(facts, &uncreated) || waited >= PLACED_WITHIN)
        return done();
    poll = ask_every(facts, CHECK_DISPLACED_PODS, state->entered, RETRY_FIRST + waited / 4);
    return uncreated && waited >= PODS_POLL_FIRST
               ? with_wait(poll, poll_gently(facts, CHECK_CONTROLLERS, state->entered))
               : poll;
}

STAGE(await_replacements)
{
    const Probation *probation = &facts->probation;
    Replacing *replacing = stage_memory(state, sizeof(*replacing));
    if (!replacing->began)
        *replacing = (Replacing){facts->watched, facts->cluster_now};
    Result result = look_at_probation(facts, settings, time_plus(state->entered, -PROBATION_FRESH_FOR));
    if (result.kind != DONE || probation->names.count == 0 ||
        (probation->carried && probation->failed.count == 0))
        return result;

    if (!replacing->own_started.running && own_baseline(facts)->displaced.count > 0)
        result = await_own_replacements(facts, settings, state, replacing);
    if (result.kind != DONE || probation->carried)
        return result;
    /* Those of other drains. With one node at a time and no pod moved, the last look has shown them all. */
    stopwatch_run(&replacing->own_started, facts->now);
    bool alone = facts->lock.count == 1 && own_baseline(facts)->displaced.count == 0;
    return await_starts_on_probation(facts, settings,
                                     alone ? time_plus(state->entered, -PROBATION_FRESH_FOR)
                                           : replacing->own_started.started,
                                     facts->cluster_now - time_since(facts, replacing->own_started.started));
}

static bool has_all_it_wants(const SeenObject *controller)
{
    return controller && controller->ready >= controller->wanted;
}

/* That saves listing pods, of which a namespace may have many. */
static bool all_have_what_they_want(const Facts *facts)
{
    const Digests *displaced = &own_baseline(facts)->displaced;
    FOR_EACH (workload, displaced->items, displaced->count)
        if (!has_all_it_wants(find_controller(facts, *workload)))
            return false;
    return true;
}

static void find_lacking(const Facts *facts, char names[CAUSE_SIZE])
{
    const Digests *displaced = &own_baseline(facts)->displaced;
    FOR_EACH (workload, displaced->items, displaced->count) {
        if (workload > displaced->items && workload[-1] == *workload)
            continue;
        Count count = count_pods(facts, *workload);
        const SeenObject *controller = find_controller(facts, *workload);
        /* Without its controller, only a replacement shows that it wants one. */
        bool content = controller ? count.ready >= controller->wanted : count.new_unready == 0;
        if (count.new_ready < count.lost && !content)
            text_format(names, CAUSE_SIZE, "%s%s%s", names, names[0] ? ", " : "",
                        controller ? controller->text : count.name);
    }
}

STAGE(await_workloads)
{
    if (!verdict_is_pending(facts) || own_baseline(facts)->displaced.count == 0 ||
        settings->daemonset_ready_timeout == 0 || settings->replica_ready_timeout == 0)
        return done();
    Result poll = poll_gently(facts, CHECK_CONTROLLERS, state->entered);
    Answer listed = answer_since(facts, settings, CHECK_CONTROLLERS, state->entered);
    if (listed == ANSWER_NONE)
        return poll;
    if (listed == ANSWER_YES && all_have_what_they_want(facts))
        return done();

    poll = with_wait(poll, poll_gently(facts, CHECK_DISPLACED_PODS, state->entered));
    listed = answer_since(facts, settings, CHECK_DISPLACED_PODS, state->entered);
    if (listed != ANSWER_YES)
        return listed == ANSWER_NONE
                   ? poll
                   : with_status(poll, REASON_COOLING, "%s", facts->answers[CHECK_DISPLACED_PODS].detail);
    char names[CAUSE_SIZE] = "";
    find_lacking(facts, names);
    if (!names[0])
        return done();

    Usec left = usec_min(health_time_left(facts, settings->replica_ready_timeout),
                         health_time_left(facts, NEVER) - JUDGE_BEFORE_TTL);
    if (left > 0)
        return with_status(with_wake(poll, left), REASON_COOLING,
                           "waiting up to %s for these workloads to have as many Ready pods as before: %s",
                           duration_text(settings->replica_ready_timeout).text, names);
    Result result = done();
    events_add(&result.events, EVENT_WORKLOAD_NOT_BACK, &facts->node,
               "these workloads have fewer Ready pods than before the drain, and the rollout goes on: %s",
               names);
    return result;
}
