#include "cycle/runner/runner.h"

#include "cycle/core/gates.h"
#include "cycle/core/health.h"
#include "cycle/core/limits.h"
#include "cycle/core/standing.h"
#include "cycle/core/trial.h"

void runner_init(Runner *runner, const Settings *settings, uint64_t seed)
{
    *runner = (Runner){
        .given = settings,
        .settings = settings,
        .facts = {.lock_read = &runner->reads.lock.attempt, .traits = CHECKPOINTS[AT_IDLE].traits},
        .effects = {settings, &runner->facts, &runner->position, seed},
        .stages = xcalloc(STAGE_COUNT, sizeof(Task)),
        .chores = xcalloc(CHORE_COUNT, sizeof(Task)),
    };
    task_enter(runner->stages, LONG_AGO, &runner->effects.random);
    FOR_EACH (task, runner->chores, CHORE_COUNT)
        task_enter(task, LONG_AGO, &runner->effects.random);
}

void runner_clear(Runner *runner)
{
    FOR_EACH (task, runner->stages, STAGE_COUNT)
        task_clear(task);
    FOR_EACH (task, runner->chores, CHORE_COUNT)
        task_clear(task);
    free(runner->stages);
    free(runner->chores);
    effects_clear(&runner->effects);
    facts_clear(&runner->facts);
}

static const CheckpointRow *current_checkpoint(const Runner *runner)
{
    return &CHECKPOINTS[runner->position.checkpoint];
}

static void forgive_writes(Task *tasks, size_t count)
{
    FOR_EACH (task, tasks, count)
        task->writes_paid_until = LONG_AGO;
}

static void enter_row(Runner *runner, size_t row)
{
    effects_cancel_checks(&runner->effects, &runner->stages[runner->row]);
    runner->row = row;
    task_enter(&runner->stages[row], runner->facts.now, &runner->effects.random);

    /* Back-offs bound how often a cycle gets this far, so its writes need not wait for earlier ones. */
    if (is_now(&runner->facts, DRAINING | UNDOING))
        forgive_writes(runner->chores, CHORE_COUNT);
    if (is_now(&runner->facts, UNDOING))
        forgive_writes(runner->stages, STAGE_COUNT);
}

/* No back-off is stored for a slot that was given back unused, so keep one in memory. */
static void begin_rest(Runner *runner)
{
    Facts *facts = &runner->facts;
    Rest *rest = &facts->rest;
    bool was_used = has_been(facts, TAKEN_OUT | UNDOING);
    if (was_used || time_since(facts, rest->began) > RESTS_FORGOTTEN_AFTER)
        rest->count = 0;
    if (!has_been(facts, PREPARING) || was_used)
        return;
    TEXT_COPY(rest->cause, facts->progress.failed ? facts->progress.cause : "");
    Usec first = rest->cause[0] ? recheck_interval(runner->settings) : REST_FIRST;
    rest->length = usec_doubled(first, rest->count++, REST_MOST);
    rest->began = facts->now;
}

static void end_cycle(Runner *runner)
{
    /* A process that has seen a cycle through with no reboot is as fresh as one after a boot. */
    if (has_been(&runner->facts, TAKEN_OUT))
        forgive_writes(runner->stages, STAGE_COUNT);
    begin_rest(runner);
}

static void follow_records(Runner *runner)
{
    Facts *facts = &runner->facts;
    Position position = find_position(facts, runner->settings);
    /* A history that goes back, as with a restored etcd, needs stages that have been passed. */
    bool owes_more = position.debts & ~runner->position.debts;
    runner->position.debts = position.debts;
    if (position.checkpoint == runner->position.checkpoint && position.cycle == runner->position.cycle &&
        facts->purpose == runner->purpose && !owes_more)
        return;

    if (runner->position.cycle && !position.cycle)
        end_cycle(runner);
    runner->position = position;
    runner->purpose = facts->purpose;
    facts->traits = current_checkpoint(runner)->traits;
    facts->checkpoint_reached = facts->now;
    if (position.cycle && position.cycle != facts->progress.cycle)
        facts->progress = (Progress){.cycle = position.cycle};
    if (position.cycle) {
        facts->progress.checkpoints |= 1U << position.checkpoint;
        facts->progress.traits |= facts->traits;
        facts->last_slot = position.cycle;
    }
    if (is_now(facts, PREPARING))
        strmap_clear(&facts->releases.other_locks);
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

static void obey(Runner *runner, Task *task, Result *result)
{
    const CheckpointRow *checkpoint = current_checkpoint(runner);
    if (checkpoint->message)
        set_status(runner, checkpoint->reason, checkpoint->message);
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
    effects_obey(&runner->effects, task, result);
}

/* Takes a CANCEL or a FAIL where the table says. Returns whether that is another checkpoint. */
static bool break_off(Runner *runner, Result *result)
{
    Facts *facts = &runner->facts;
    Task *task = &runner->stages[runner->row];
    Checkpoint next = successor(facts->purpose, runner->position.checkpoint, result->kind);
    bool moves = next != runner->position.checkpoint;
    if (moves) {
        facts->progress.checkpoints |= 1U << next;
        facts->progress.failed = result->kind == FAIL;
        TEXT_COPY(facts->progress.cause, result->message);
    } else {
        effects_cancel_checks(&runner->effects, task);
        task_restart(task, facts->now, &runner->effects.random);
    }
    if (result->kind == FAIL)
        result->reason = current_checkpoint(runner)->reason;
    obey(runner, task, result);
    return moves;
}

/* An effect that is refused or keeps failing is tried again, and the status quotes the server. But a node
 * that has not begun its middle does not keep its slot for ever over one. */
static Result run_stage(Runner *runner, size_t row)
{
    const Facts *facts = &runner->facts;
    const Attempt *attempt = &runner->stages[row].attempt;
    Result result = task_run(&runner->stages[row], STAGES[row].run, facts, runner->settings);
    if (result.kind != ACT || !attempt_is_stuck(facts, attempt))
        return result;
    if (is_now(facts, PREPARING | DRAINING) && attempt_stuck_for(facts, attempt) >= REFUSAL_PASSES_WITHIN &&
        task_delay(&runner->stages[row], effect_is_write(result.effect->kind), facts->now) > 0) {
        result_clear(&result);
        return fail_because("%s", attempt->detail);
    }
    Reason reason = STAGES[row].reason ? STAGES[row].reason : current_checkpoint(runner)->reason;
    bool explained = result.reason == reason;
    return with_status(result, reason, "%s%s%s", explained ? result.message : "", explained ? "; " : "",
                       attempt->detail);
}

/* Returns whether the position has changed. */
static bool walk_stages(Runner *runner)
{
    Step *step = &runner->effects.step;
    bool evicts = false;
    unsigned guards = current_checkpoint(runner)->guards;
    for (size_t row = runner->first_row;
         row < STAGE_COUNT && STAGES[row].checkpoint == runner->position.checkpoint; row++) {
        if ((row < runner->row && !STAGES[row].lasting) ||
            !purpose_has_row(runner->purpose, STAGES[row].only))
            continue;
        if (row > runner->row)
            enter_row(runner, row);

        Result result = check_gates(&runner->facts, runner->settings, guards);
        guards = 0; /* Once in a step is enough. */
        /* A watch that has only just broken does not stop the drain. */
        evicts |= result.kind == WAIT && step->evict;
        if (result.kind == DONE) {
            obey(runner, &runner->stages[row], &result);
            result = run_stage(runner, row);
            if (result.kind != DONE && row < runner->row)
                task_restart(&runner->stages[runner->row], runner->facts.now, &runner->effects.random);
        }
        evicts |= result.evicts;
        if (result.kind == CANCEL || result.kind == FAIL) {
            step->evict = false;
            return break_off(runner, &result);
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
        Task *task = &runner->chores[row];
        Result result = task_run(task, CHORES[row].run, &runner->facts, runner->settings);
        bool stuck = result.kind == ACT && attempt_is_stuck(&runner->facts, &task->attempt);
        if (stuck && (!runner->refusal[0] || (CHORES[row].queues && !runner->queue_refused))) {
            TEXT_FORMAT(runner->refusal, "trying to %s: %s", CHORES[row].name, task->attempt.detail);
            runner->queue_refused = CHORES[row].queues;
        }
        obey(runner, task, &result);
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
    const char *const keys[] = {KEY_REQUESTED, KEY_MAINTENANCE, KEY_EXCUSED,
                                settings->require_approval ? KEY_APPROVED : NULL};
    FOR_EACH (key, keys, ARRAY_SIZE(keys))
        if (*key && steering_describe_doubt(&node->labels, &node->annotations, *key, doubt, sizeof(doubt)))
            TEXT_FORMAT(status->message, "%s; %s", status->message, doubt);
}

static void finish_status(Runner *runner)
{
    Status *status = &runner->facts.status;
    /* A short wait is not worth telling, but a refusal is. */
    if (runner->refusal[0] && is_now(&runner->facts, QUEUED) &&
        reason_phase(runner->status.reason) != PHASE_WAITING)
        set_status(runner, REASON_WAITING_FOR_LOCK, WAITING_MESSAGE);
    *status = runner->status;
    if (runner->queue_refused && status->reason == REASON_WAITING_FOR_LOCK && is_now(&runner->facts, QUEUED))
        *status = (Status){REASON_BLOCKED, "the node cannot get a turn"};
    add_health_to_status(&runner->facts, runner->settings, status);
    add_trial_to_status(&runner->facts, status);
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
    Result guards = check_gates(&runner->facts, runner->settings, current_checkpoint(runner)->guards);
    bool blind = is_now(&runner->facts, DRAINING) && reads_are_failing(&runner->reads, &runner->facts);
    if (guards.kind == CANCEL || guards.kind == FAIL || blind)
        runner->effects.step.evict = false;
    effects_wake_in(&runner->effects, guards.wake_in);
}

static bool is_at_rest(const Runner *runner)
{
    const Facts *facts = &runner->facts;
    bool lock_is_clear = facts->lock_known || facts->lock_read->refused.running;
    bool host_is_set_up =
        facts->node.history.trial.state == TRIAL_OPEN && history_is_ours(facts) && !runner->settings->dry_run;
    return !host_is_set_up && !runner->position.cycle && !is_now(facts, ENDING) && !runner->effects.running &&
           lock_is_clear && facts->need != ANSWER_NONE;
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
    step->calls_only = is_now(facts, QUEUED) && !facts->outside_queue && facts->lock.coordinator.node[0] &&
                       !is_coordinator(facts);
    runner->follows_tickets = runner->leaves_queue = false;
}

/* The node's records are the other agent's, so this one writes nothing, and only its log says why. */
static void stand_aside(Runner *runner)
{
    const LastAnswer *answer = &runner->facts.answers[CHECK_POOL];
    if (answer->value == ANSWER_NO)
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
    runner->follows_pods = runner->queue_refused = false;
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

static void follow_purpose(Runner *runner)
{
    runner->facts.purpose = find_purpose(&runner->facts);
    const PurposeRow *row = &PURPOSES[runner->facts.purpose];
    runner->facts.need = row->need(&runner->facts);
    if (row->overrule) {
        runner->overruled = *runner->given;
        row->overrule(&runner->overruled);
    }
    runner->settings = runner->effects.settings = row->overrule ? &runner->overruled : runner->given;
}

void runner_step(Runner *runner)
{
    follow_purpose(runner);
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
