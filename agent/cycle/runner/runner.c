#include "cycle/runner/runner.h"

#include "cycle/gates.h"
#include "cycle/health.h"
#include "cycle/limits.h"
#include "cycle/table.h"
#include "queue/claim.h"

void runner_init(Runner *runner, const Settings *settings, uint64_t seed)
{
    *runner = (Runner){
        .settings = settings,
        .facts.lock_read = &runner->reads.lock.attempt,
        .effects = {settings, &runner->facts, seed},
        .stages = xcalloc(STAGE_COUNT, sizeof(Job)),
        .chores = xcalloc(CHORE_COUNT, sizeof(Job)),
    };
    job_enter(runner->stages, LONG_AGO, &runner->effects.random);
    FOR_EACH (job, runner->chores, CHORE_COUNT)
        job_enter(job, LONG_AGO, &runner->effects.random);
}

void runner_clear(Runner *runner)
{
    FOR_EACH (job, runner->stages, STAGE_COUNT)
        job_clear(job);
    FOR_EACH (job, runner->chores, CHORE_COUNT)
        job_clear(job);
    free(runner->stages);
    free(runner->chores);
    effects_clear(&runner->effects);
    facts_clear(&runner->facts);
}

static void enter_row(Runner *runner, size_t row)
{
    effects_cancel_checks(&runner->effects, &runner->stages[runner->row]);
    runner->row = row;
    job_enter(&runner->stages[row], runner->facts.now, &runner->effects.random);

    /* Back-offs bound how often a cycle gets this far, so its progress may pay for writes. */
    Checkpoint checkpoint = STAGES[row].checkpoint;
    if (checkpoint != AT_RECORDED && checkpoint != AT_ROLLING_BACK)
        return;
    FOR_EACH (job, runner->chores, CHORE_COUNT)
        job->writes_paid_until = LONG_AGO;
    FOR_EACH (job, runner->stages, checkpoint == AT_ROLLING_BACK ? STAGE_COUNT : 0)
        job->writes_paid_until = LONG_AGO;
}

/* A slot that led to neither a reboot nor a rollback has no back-off stored for it. */
static void begin_rest(Runner *runner)
{
    Facts *facts = &runner->facts;
    Rest *rest = &facts->rest;
    if (has_reached(facts, AT_ROLLING_BACK) || time_since(facts, rest->began) > RESTS_FORGOTTEN_AFTER)
        rest->count = 0;
    if (!has_reached(facts, AT_SLOT_TAKEN) || has_reached(facts, AT_ROLLING_BACK))
        return;
    Usec first = rest->cause[0] ? recheck_interval(runner->settings) : REST_FIRST;
    rest->length = usec_doubled(first, rest->count++, REST_MOST);
    rest->began = facts->now;
}

static void follow_records(Runner *runner)
{
    Facts *facts = &runner->facts;
    Position position = find_position(facts, runner->settings);
    /* A history that goes back, as with a restored etcd, needs stages that have been passed. */
    bool owes_more = position.debts & ~runner->position.debts;
    runner->position.debts = position.debts;
    if (position.checkpoint == runner->position.checkpoint && position.cycle == runner->position.cycle &&
        !owes_more)
        return;

    if (runner->position.cycle && !position.cycle)
        begin_rest(runner);
    if (position.cycle && position.cycle != facts->progress.cycle)
        facts->progress = (Progress){.cycle = position.cycle};
    if (position.cycle) {
        facts->progress.reached |= 1U << position.checkpoint;
        facts->last_slot = position.cycle;
    }
    if (position.checkpoint == AT_SLOT_TAKEN) {
        facts->rest.cause[0] = '\0';
        strmap_clear(&facts->releases.other_locks);
    }
    runner->position = position;
    facts->checkpoint = position.checkpoint;
    facts->checkpoint_reached = facts->now;
    for (runner->first_row = 0; STAGES[runner->first_row].checkpoint != position.checkpoint;)
        runner->first_row++;
    enter_row(runner, runner->first_row);
}

static void set_status(Runner *runner, Reason reason, const char *message)
{
    runner->status.reason = reason;
    if (!streq(runner->status.message, message))
        TEXT_COPY(runner->status.message, message);
}

static void obey(Runner *runner, Job *job, Result *result)
{
    /* Whatever holds a second request up, the first may take effect at any moment. */
    if (runner->facts.checkpoint == AT_COMMITTED)
        set_status(runner, REASON_REBOOTING, REBOOTING_MESSAGE);
    else if (result->reason != REASON_NONE)
        set_status(runner, result->reason, result->message);
    if (result->follows_lock)
        reads_follow_lock(&runner->reads, &runner->effects);
    runner->follows_pods |= result->follows_pods;
    runner->follows_tickets |= result->follows_tickets;
    runner->leaves_queue |= result->leaves_queue;
    if (result->passes_over)
        queue_pass_over(&runner->facts.queue, runner->facts.lock.coordinator.called,
                        runner->facts.cluster_now);
    effects_obey(&runner->effects, job, result);
}

/* What CANCEL and FAIL come to at each checkpoint. Returns whether the position has changed. */
static bool end_cycle(Runner *runner, Result *result)
{
    Facts *facts = &runner->facts;
    Progress *progress = &facts->progress;
    bool moves = facts->checkpoint != AT_WAITING && facts->checkpoint != AT_DRY_RUN;
    if (!moves) {
        effects_cancel_checks(&runner->effects, &runner->stages[runner->row]);
        job_restart(&runner->stages[runner->row], facts->now, &runner->effects.random);
    } else if (facts->checkpoint == AT_COMMITTED) {
        facts->requests.inherited_is_final = true;
    } else if (facts->checkpoint == AT_SLOT_TAKEN) {
        progress->reached |= 1U << AT_RESTORED;
        if (result->kind == FAIL) {
            TEXT_COPY(facts->rest.cause, result->message);
            result->reason = REASON_BLOCKED;
        }
    } else {
        progress->reached |= 1U << AT_ROLLING_BACK;
        progress->failed = result->kind == FAIL;
        TEXT_COPY(progress->cause, result->message);
    }
    obey(runner, &runner->stages[runner->row], result);
    return moves;
}

/* An effect that is refused or keeps failing is tried again, and the status quotes the server. But a node
 * that has not asked for its reboot does not keep its slot for ever over one. */
static Result run_stage(Runner *runner, size_t row)
{
    const Facts *facts = &runner->facts;
    const Attempt *attempt = &runner->stages[row].attempt;
    Result result = job_run(&runner->stages[row], STAGES[row].run, facts, runner->settings);
    if (result.kind != ACT || !attempt_is_stuck(facts, attempt))
        return result;
    if ((STAGES[row].guards & GATES_OF_SLOT) && attempt_stuck_for(facts, attempt) >= REFUSAL_PASSES_WITHIN &&
        job_delay(&runner->stages[row], effect_is_write(result.effect->kind), facts->now) > 0) {
        result_clear(&result);
        return fail_because("%s", attempt->detail);
    }
    bool explained = result.reason == STAGES[row].reason;
    return with_status(result, STAGES[row].reason, "%s%s%s", explained ? result.message : "",
                       explained ? "; " : "", attempt->detail);
}

/* Returns whether the position has changed. */
static bool walk_stages(Runner *runner)
{
    Step *step = &runner->effects.step;
    bool evicts = false;
    unsigned guarded = 0;
    for (size_t row = runner->first_row;
         row < STAGE_COUNT && STAGES[row].checkpoint == runner->facts.checkpoint; row++) {
        if (row < runner->row && !STAGES[row].lasting)
            continue;
        if (row > runner->row)
            enter_row(runner, row);

        Result result = check_gates(&runner->facts, runner->settings, STAGES[runner->row].guards & ~guarded);
        guarded |= STAGES[runner->row].guards;
        /* A watch that has only just broken does not stop the drain. */
        evicts |= result.kind == WAIT && step->evict;
        if (result.kind == DONE) {
            obey(runner, &runner->stages[row], &result);
            result = run_stage(runner, row);
            if (result.kind != DONE && row < runner->row)
                job_restart(&runner->stages[runner->row], runner->facts.now, &runner->effects.random);
        }
        evicts |= result.evicts;
        if (result.kind == CANCEL || result.kind == FAIL) {
            step->evict = false;
            return end_cycle(runner, &result);
        }

        bool goes_on = result.kind == DONE;
        if (!goes_on)
            step->evict = evicts;
        obey(runner, &runner->stages[row], &result);
        if (!goes_on)
            break;
    }
    return false;
}

static void run_chores(Runner *runner, int when)
{
    for (size_t row = 0; row < CHORE_COUNT; row++) {
        if ((int)CHORES[row].when != when)
            continue;
        Job *job = &runner->chores[row];
        Result result = job_run(job, CHORES[row].run, &runner->facts, runner->settings);
        if (result.kind == ACT && attempt_is_stuck(&runner->facts, &job->attempt) && !runner->refusal[0])
            TEXT_FORMAT(runner->refusal, "trying to %s: %s", CHORES[row].name, job->attempt.detail);
        obey(runner, job, &result);
    }
}

/* What an operator has written on the Node, and rota does not understand. */
static void add_doubts_to_status(const Facts *facts, const Settings *settings, Status *status)
{
    const Node *node = &facts->node;
    const char *priority = node_priority_text(node);
    int ignored;
    if (priority && !priority_parse(priority, &ignored) && reason_phase(status->reason) <= PHASE_WAITING)
        TEXT_FORMAT(status->message,
                    "%s; %s counts as 0, because \"%.80s\" is not a whole number of up to nine digits",
                    status->message, KEY_PRIORITY, priority);

    char doubt[MESSAGE_SIZE / 2];
    const char *const keys[] = {KEY_REQUESTED, KEY_EXCUSED, settings->require_approval ? KEY_APPROVED : NULL};
    FOR_EACH (key, keys, ARRAY_SIZE(keys))
        if (*key && steering_describe_doubt(&node->labels, &node->annotations, *key, doubt, sizeof(doubt)))
            TEXT_FORMAT(status->message, "%s; %s", status->message, doubt);
}

static void finish_status(Runner *runner)
{
    Status *status = &runner->facts.status;
    /* A short wait is not worth telling, but a refusal is. */
    if (runner->refusal[0] && runner->facts.checkpoint == AT_WAITING &&
        reason_phase(runner->status.reason) != PHASE_WAITING)
        set_status(runner, REASON_WAITING_FOR_LOCK, WAITING_MESSAGE);
    *status = runner->status;
    add_health_to_status(&runner->facts, runner->settings, status);
    char need[MESSAGE_SIZE / 2] = "";
    if (reason_phase(status->reason) == PHASE_WAITING)
        describe_need(&runner->facts, need, sizeof(need));
    if (need[0])
        TEXT_FORMAT(status->message, "%s (%s)", status->message, need);
    add_doubts_to_status(&runner->facts, runner->settings, status);
    if (runner->facts.mistake[0])
        TEXT_FORMAT(status->message, "%s; no cycle begins until this is corrected: %s", status->message,
                    runner->facts.mistake);
    if (runner->refusal[0])
        TEXT_FORMAT(status->message, "%s; %s", status->message, runner->refusal);
}

/* Even when no stage can run, no pod is evicted past a guard that is closed or that cannot be checked. */
static void guard_evictions(Runner *runner)
{
    CLEAR(result_clear)
    Result guards = check_gates(&runner->facts, runner->settings, STAGES[runner->row].guards);
    bool blind = runner->facts.checkpoint == AT_RECORDED && reads_are_failing(&runner->reads, &runner->facts);
    if (guards.kind == CANCEL || guards.kind == FAIL || blind)
        runner->effects.step.evict = false;
    effects_wake_in(&runner->effects, guards.wake_in);
}

static bool is_at_rest(const Runner *runner)
{
    const Facts *facts = &runner->facts;
    bool lock_is_clear = facts->lock_known || facts->lock_read->refused.running;
    return !runner->position.cycle && facts->checkpoint != AT_RESTORED && !runner->effects.running &&
           lock_is_clear && reboot_need(facts) != VERDICT_NONE;
}

/* Applies what the queue's chores have asked for in this step. */
static void follow_queue(Runner *runner)
{
    Facts *facts = &runner->facts;
    Step *step = &runner->effects.step;
    if (facts->lock_known && facts->outside_queue != runner->leaves_queue) {
        facts->outside_queue = runner->leaves_queue;
        effects_wake_in(&runner->effects, 1);
    }
    if (step->follow_tickets && !runner->follows_tickets)
        queue_clear(&facts->queue);
    step->follow_tickets = runner->follows_tickets;
    step->calls_only = facts->checkpoint == AT_WAITING && !facts->outside_queue &&
                       facts->lock.coordinator.node[0] && !is_coordinator(facts);
    runner->follows_tickets = runner->leaves_queue = false;
}

/* The node's records are the other agent's, so this one writes nothing, and only its log says why. */
static void stand_aside(Runner *runner)
{
    const Answer *answer = &runner->facts.answers[CHECK_POOL];
    if (answer->verdict == VERDICT_NO)
        set_status(runner, REASON_BLOCKED, answer->detail);
    runner->facts.status = runner->status;
    follow_queue(runner);
}

static void run_table(Runner *runner)
{
    if (!runner->facts.stands_aside)
        follow_records(runner);
    reads_refresh_lock(&runner->reads, &runner->effects);
    if (runner->effects.running)
        return;
    if (runner->facts.stands_aside) {
        stand_aside(runner);
        return;
    }

    runner->refusal[0] = '\0';
    runner->follows_pods = false;
    run_chores(runner, BEFORE_STAGES);
    runner->effects.step.follow_pods = runner->follows_pods;
    while (walk_stages(runner))
        follow_records(runner);
    run_chores(runner, AFTER_STAGES);
    follow_queue(runner);
    finish_status(runner);
    run_chores(runner, AFTER_STATUS);
    runner->effects.step.exit = runner->facts.mistake[0] && is_at_rest(runner);
}

void runner_step(Runner *runner)
{
    if (!runner->effects.running)
        reads_refresh_node(&runner->reads, &runner->effects);
    if (!runner->effects.running && runner->facts.node_known)
        run_table(runner);
    if (runner->effects.step.evict)
        guard_evictions(runner);
    if (!runner->effects.step.evict)
        runner->facts.drain = (DrainReport){0};
    run_chores(runner, EVEN_WHILE_BUSY);
}
