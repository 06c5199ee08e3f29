#include "cycle/stages/others_probation.h"

#include "cycle/core/health.h"
#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/stages/evict.h"

/* The worst that the last look has shown. */
typedef struct Concern {
    enum {
        NO_CONCERN,
        STARTING,
        LOOKS_BAD,
        OVERDUE,
    } level;
    const Node *node;
    char cause[CAUSE_SIZE];
    Usec changes_in;
} Concern;

static Concern concern_about(const Facts *facts, const Settings *settings, const Updated *updated,
                             Usec created_by)
{
    const Node *node = &updated->node;
    const Health *health = &node->history.health;
    Usec own_timeout = health->timeout ? health->timeout * SECONDS : settings->daemonset_ready_timeout;
    Usec timeout = own_timeout + usec_min(own_timeout, OWN_AGENT_SPEAKS_WITHIN);
    CLEAR(examination_clear) Examination found = {0};
    examine_pods(facts, settings, node, CHECK_PROBATION_PODS, timeout, &found);
    Usec left = updated->faulty_since ? updated->faulty_since + timeout - facts->watched : NEVER;
    if (updated->faulty_since)
        find_node_faults(node, found.node);

    Concern concern = {.node = node, .changes_in = usec_min(found.changes_in, left)};
    examination_describe(&found, true, concern.cause);
    /* An agent that doubts fails its node in time, or else is gone. */
    bool doubted = health->doubted && timeout_left(facts, health->doubted, health->doubted + timeout) > 0;
    if (doubted && !concern.cause[0])
        TEXT_COPY(concern.cause, "its agent says so");
    concern.level = found.overdue || left <= 0                        ? OVERDUE
                    : found.node[0] || found.pods_look_bad || doubted ? LOOKS_BAD
                    : found.oldest_start <= created_by                ? STARTING
                                                                      : NO_CONCERN;
    return concern;
}

static Concern worst_concern(const Facts *facts, const Settings *settings, Usec created_by)
{
    Concern worst = {0};
    Usec changes_in = NEVER;
    FOR_EACH (updated, facts->probation.nodes, facts->probation.count) {
        const Failure *counted = failures_find(&facts->lock.failed, &updated->node.uid);
        if (counted && counted->cycle == updated->node.history.health.cycle && !counted->recovered)
            continue;
        Concern concern = concern_about(facts, settings, updated, created_by);
        changes_in = usec_min(changes_in, concern.changes_in > 0 ? concern.changes_in : NEVER);
        if (concern.level > worst.level)
            worst = concern;
    }
    worst.changes_in = changes_in;
    return worst;
}

Result look_at_probation(const Facts *facts, const Settings *settings, LocalTime since)
{
    const Probation *probation = &facts->probation;
    if (settings->daemonset_ready_timeout == 0)
        return done();
    if (!probation->known || is_before(probation->listed, since))
        return act(EFFECT_LIST_PROBATION);
    if (probation->count == 0)
        return done();
    if (is_now(facts, DRAINING) && facts->lock.count > 1 && !probation->carried &&
        is_before(facts->evictions_listed, since))
        return list_evictions(KEY_CYCLE);

    Answer listed = answer_since(facts, settings, CHECK_PROBATION_PODS, since);
    if (listed == ANSWER_YES)
        return done();
    Result poll = poll_gently(facts, CHECK_PROBATION_PODS, since);
    return listed == ANSWER_NONE
               ? poll
               : with_status(poll, is_now(facts, DRAINING) ? REASON_DRAINING : REASON_BLOCKED, "%s",
                             facts->answers[CHECK_PROBATION_PODS].detail);
}

/* Until one node has stayed well for a while, no more get the update than may fail. Once one has failed in
 * service, that takes as long as a failure does. */
static Usec time_until_settled(const Facts *facts, const Settings *settings)
{
    const Probation *probation = &facts->probation;
    const Failures *failed = &facts->lock.failed;
    Usec age = usec_min(PASS_SETTLES_AFTER, settings->daemonset_ready_timeout);
    FOR_EACH (failure, failed->items, failed->count)
        if (failure->in_service && time_until(facts, failure->in_service + PROBATION) > 0)
            age = settings->daemonset_ready_timeout;
    int may_fail = settings->canary_soak > 0 ? 0 : settings->max_failed_nodes - (int)failed->count;
    if (probation->passed == 0 || probation->passed <= may_fail)
        return 0;
    Usec first = probation->first_voucher ? probation->first_voucher : probation->first_pass;
    return usec_min(time_until(facts, first + age), age);
}

typedef struct Settling {
    bool waits;
    LocalTime ended;
} Settling;

STAGE(await_probation)
{
    Settling *settling = stage_memory(state, sizeof(*settling));
    Result look = look_at_probation(
        facts, settings, is_before(settling->ended, state->entered) ? state->entered : settling->ended);
    if (look.kind != DONE)
        return look;
    Concern concern = worst_concern(facts, settings, 0);
    if (concern.level >= LOOKS_BAD)
        return with_status(wait_for_change(), REASON_WAITING_FOR_LOCK,
                           "this node has a slot, but waits for %s, which is on probation and looks bad: %s",
                           concern.node->name, concern.cause);

    Usec left = time_until_settled(facts, settings);
    if (left <= 0 && !settling->waits)
        return done();
    *settling = (Settling){left > 0, left > 0 ? settling->ended : facts->now};
    return left > 0 ? with_status(wait_for(left), REASON_WAITING_FOR_LOCK,
                                  "this node has a slot, but waits to see that the first nodes stay healthy")
                    : act(EFFECT_LIST_PROBATION);
}

STAGE(heed_probation)
{
    Stopwatch *waiting = stage_memory(state, sizeof(*waiting));
    const Failures *failed = &facts->lock.failed;
    /* It may have the replacements of this node's pods, and then the pods that are left here are needed. */
    FOR_EACH (failure, failed->items, failed->count)
        if (failure->in_service > facts->node.record.since &&
            !cycle_record_is_committed(&facts->node.record) &&
            time_until(facts, failure->in_service) < CLOCK_TOLERANCE)
            return fail_because("the node %s has failed during this drain: %s", failure->node,
                                failure_cause(failure));

    Concern concern = worst_concern(facts, settings, 0);
    if (concern.level < LOOKS_BAD) {
        *waiting = (Stopwatch){0};
        return done();
    }
    if (run_watched(facts, waiting) >= HELD_BACK_FOR_AT_MOST)
        return fail_because("the node %s has looked bad for %s: %s", concern.node->name,
                            duration_text(HELD_BACK_FOR_AT_MOST).text, concern.cause);
    return with_status(wait_for_change(), REASON_DRAINING,
                       "the cycle waits for %s, which is on probation and looks bad: %s", concern.node->name,
                       concern.cause);
}

/* What the look shows takes effect in the lasting stage, which runs before this one is left. */
STAGE(look_at_probation_again)
{
    return look_at_probation(facts, settings, time_plus(state->entered, -PROBATION_FRESH_FOR));
}

Result await_starts_on_probation(const Facts *facts, const Settings *settings, LocalTime since,
                                 Usec created_by)
{
    Result look = look_at_probation(facts, settings, since);
    if (look.kind != DONE)
        return look;
    Concern concern = worst_concern(facts, settings, created_by);
    if (concern.level == NO_CONCERN)
        return done();
    char cause[MESSAGE_SIZE];
    TEXT_FORMAT(cause, "%s is on probation, and %s", concern.node->name, concern.cause);
    return hold_back(facts, poll_gently(facts, CHECK_PROBATION_PODS, since), time_watched_since(facts, since),
                     cause);
}

/* A replica that does not start may be on a node on probation, which only a node in a cycle can fail. So that
 * verdict comes before the rollback. */
STAGE(give_up_on_replica)
{
    Stopwatch *stuck = stage_memory(state, sizeof(*stuck));
    const DrainReport *drain = &facts->drain;
    if (!drain->replica_stuck) {
        *stuck = (Stopwatch){0};
        return draining(settings, done());
    }
    stopwatch_run(stuck, facts->now);
    Result judging = await_starts_on_probation(facts, settings, stuck->started, facts->cluster_now);
    if (judging.kind != DONE && judging.kind != FAIL)
        return draining(settings, with_status(judging, REASON_DRAINING, "%s", drain->detail));
    result_clear(&judging);
    return fail_because("%s", drain->detail);
}

static Result count_failure(const Facts *facts, const Settings *settings, const Concern *concern)
{
    if (!facts->lock_known || !record_is_usable(facts->lock.failed.state) ||
        facts->lock.failed.count >= FAILURES_MAX)
        return done();
    Result result = write_lock(facts);
    Failure failure = failure_of(concern->node, concern->node->history.health.cycle);
    TEXT_COPY(failure.cause, concern->cause);
    failure.in_service = facts->cluster_now;
    count_as_failed(&result, facts, settings, &(Failures){.items = &failure, .count = 1});
    return result;
}

typedef struct Judging {
    Stopwatch look, concerned, due;
} Judging;

static Result keep_looking(const Facts *facts, const Settings *settings, Judging *judging)
{
    const Probation *probation = &facts->probation;
    Concern concern = worst_concern(facts, settings, 0);
    if (concern.level < LOOKS_BAD)
        judging->concerned = (Stopwatch){0};
    /* A failure takes a look from after it was due. */
    if (concern.level == OVERDUE && !judging->due.running)
        judging->look = judging->due = (Stopwatch){true, facts->now};
    if (concern.level < OVERDUE)
        judging->due = (Stopwatch){0};

    Usec every = usec_min(PROBATION_POLL_MOST, usec_max(suspect_after(settings) / 2, PODS_POLL_FIRST));
    if (concern.level >= LOOKS_BAD)
        every = usec_min(every, PODS_POLL_FIRST + stopwatch_run(&judging->concerned, facts->now) / 10);
    if (!judging->look.running && time_since(facts, probation->listed) >= every)
        stopwatch_run(&judging->look, facts->now);
    Result look = judging->look.running ? look_at_probation(facts, settings, judging->look.started) : done();
    if (look.kind != DONE)
        return look;
    judging->look = (Stopwatch){0};
    if (concern.level == OVERDUE)
        look = count_failure(facts, settings, &concern);
    return with_wake(with_wake(look, usec_max(every - time_since(facts, probation->listed), RETRY_FIRST)),
                     concern.changes_in);
}

STAGE(judge_probation)
{
    Judging *judging = stage_memory(state, sizeof(*judging));
    const Probation *probation = &facts->probation;
    bool before_commit = is_now(facts, PREPARING) ||
                         (is_now(facts, DRAINING) && !cycle_record_is_committed(&facts->node.record));
    if (!before_commit || settings->daemonset_ready_timeout == 0 ||
        (probation->known && probation->names.count == 0 && facts->lock.count <= 1) ||
        (is_now(facts, PREPARING) && is_before(probation->listed, facts->checkpoint_reached))) {
        *judging = (Judging){0};
        return done();
    }
    /* The stages say what the node waits for. */
    Result result = keep_looking(facts, settings, judging);
    result.reason = REASON_NONE;
    return result;
}
