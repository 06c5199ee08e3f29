#include "cycle/stages/commit.h"

#include "cycle/core/control_plane.h"
#include "cycle/core/limits.h"
#include "cycle/core/slots.h"
#include "cycle/core/standing.h"
#include "cycle/stages/baseline.h"
#include "cycle/stages/evict.h"
#include "cycle/stages/record.h"

/* One round: the last checks, which must hold all through, and these steps. */
typedef enum CommitStep {
    WRITE_LOCK,
    WRITE_RECORD,
    JUDGE_SPEED,
    READ_NODE_AGAIN,
    READ_LOCK_AGAIN,
    COMMITTED,
} CommitStep;

typedef struct Commit {
    CommitStep step;
    Stopwatch round; /* It may start a little ahead. */
    Stopwatch age;   /* Of its answers. */
    bool status_shown;
    Stopwatch held_back;
} Commit;

Result require_check(const Facts *facts, const Settings *settings, Check check, LocalTime since)
{
    Answer answer = check == CHECK_COUNT ? ANSWER_YES : answer_since(facts, settings, check, since);
    return answer == ANSWER_NONE  ? ask(check, since)
           : answer == ANSWER_YES ? done()
                                  : cancel_because("%s", facts->answers[check].detail);
}

static Result check_control_plane_again(const Facts *facts, const Settings *settings, LocalTime since)
{
    if (!node_is_control_plane(&facts->node))
        return done();
    if (!facts->census.complete || is_before(facts->census.started, since))
        return list_nodes_for_census(facts, settings);
    Result result = check_control_plane(facts, settings);
    /* Under two locks, two may begin at once. Each would then wait for the other. */
    if (result.kind == CANCEL && facts->census.control_plane_elder)
        result.kind = FAIL;
    return result;
}

/* A node that is out may have joined this pool since the count before the drain. */
static Result check_pool_again(const Facts *facts, const Settings *settings, LocalTime since)
{
    if (!settings->pool || facts->lock.count <= 1)
        return done();
    if (!facts->census.complete || is_before(facts->census.started, since))
        return list_nodes_for_census(facts, settings);
    const Tally *committed = &facts->census.committed;
    return committed->count < own_slot_spec(facts, settings).limit
               ? done()
               : cancel_because("these nodes count in this pool, and are not back: %s", committed->names);
}

/* The checks of P2. The gates and the lasting stages cover the rest of it. CANCEL ends the round. */
static Result check_last(const Facts *facts, const Settings *settings, const CommitTerms *terms,
                         Commit *commit)
{
    LocalTime since = commit->round.started;
    /* First, because a command may take long, and the answers after it would go stale. */
    Result result = require_check(facts, settings, terms->first_check, since);
    if (result.kind == DONE && stopwatch_run(&commit->age, facts->now) > ROUND_GOOD_FOR)
        return cancel_because("the API server is too slow for the last checks to be trusted");
    if (result.kind == DONE)
        result = check_control_plane_again(facts, settings, since);
    if (result.kind == DONE && terms->kind == COMMIT_FIRST)
        result = check_pool_again(facts, settings, since);
    if (result.kind == DONE && !drain_is_forced(facts, settings))
        result = require_check(facts, settings, CHECK_DRAINED, since);
    /* A drain that sees every pod would have seen another tool's. */
    if (result.kind == DONE && terms->kind == COMMIT_FIRST &&
        (settings->skip_drain || settings->drain_pod_selector))
        result = require_check(facts, settings, CHECK_OTHER_TOOLS, since);
    if (result.kind == DONE && facts->node.history.lease_due)
        result = require_check(facts, settings, CHECK_LEASED, since);
    return result.kind == DONE ? require_check(facts, settings, terms->last_check, since) : result;
}

/* The compare-and-swap proves that the node is still cordoned, and not held. */
static Result commit_in_record(const Facts *facts, const Settings *settings, const CommitTerms *terms)
{
    Result result = write_node(facts);
    Phase phase = terms->kind == COMMIT_FIRST ? STORED_PURPOSES[facts->purpose].middle : PHASE_REBOOTING;
    CycleRecord *record = node_patch_record(&result.effect->patch, &facts->node, phase);
    record->since = facts->cluster_now;
    record->requests = terms->kind == COMMIT_REPEATED ? facts->requests.inherited_count + 1 : 1;
    if (terms->kind == COMMIT_REPEATED)
        return result;

    result.deed = COMMITS;
    if (terms->kind == COMMIT_FIRST) {
        record->expires = phase_outlasts_ttl(record->phase) ? 0 : record->expires;
        note_terms_of_boot(record, facts, settings);
        renew_system_pods(&record->baseline, facts, settings);
    }
    if (terms->amend)
        terms->amend(&result.effect->patch, facts);
    return result;
}

Result commit_cycle(const Facts *facts, const Settings *settings, StageState *state, const CommitTerms *terms)
{
    Commit *commit = stage_memory(state, sizeof(*commit));
    if (state->succeeded & ~EFFECT_BIT(EFFECT_LIST_NODES)) {
        commit->step++;
        commit->status_shown = false;
    }
    if (terms->kind != COMMIT_FIRST && (commit->step == WRITE_LOCK || commit->step == READ_LOCK_AGAIN))
        commit->step++;
    if (commit->step == READ_NODE_AGAIN || commit->step == READ_LOCK_AGAIN)
        return act(commit->step == READ_NODE_AGAIN ? EFFECT_READ_NODE : EFFECT_READ_LOCK);

    Result checks = wait_for(-stopwatch_run(&commit->round, facts->now));
    if (checks.kind == DONE)
        checks = check_last(facts, settings, terms, commit);
    if (checks.kind == CANCEL) {
        CLEANUP(free) char *cause = checks.message;
        *commit = (Commit){.round = {true, time_plus(facts->now, NEXT_ROUND_AFTER)},
                           .held_back = commit->held_back};
        return hold_back(facts, wait_for(NEXT_ROUND_AFTER), run_watched(facts, &commit->held_back), cause);
    }
    if (checks.kind != DONE)
        return checks;

    /* The agent may not live to publish this afterwards. */
    if (commit->step <= JUDGE_SPEED && !commit->status_shown && !attempt_is_stuck(facts, state->attempt) &&
        !node_says(&facts->node, terms->reason)) {
        commit->status_shown = true;
        return with_status(wait_for(1), terms->reason, "%s", terms->message);
    }
    /* The compare-and-swap proves that the slot was held all along, and so that everyone who takes one after
     * a wipe will find the cycle record. */
    if (commit->step == WRITE_LOCK)
        return write_own_slot(facts, settings, facts->progress.cycle, STORED_PURPOSES[facts->purpose].middle);
    if (commit->step == WRITE_RECORD)
        return commit_in_record(facts, settings, terms);
    if (commit->step == JUDGE_SPEED && stopwatch_run(&commit->age, facts->now) > ROUND_QUICK_WITHIN) {
        *commit = (Commit){.step = READ_NODE_AGAIN, .held_back = commit->held_back};
        return act(EFFECT_READ_NODE);
    }
    return done();
}
