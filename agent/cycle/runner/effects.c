#include "cycle/runner/effects.h"

#include "cycle/core/expected_kernel.h"
#include "cycle/core/limits.h"
#include "cycle/core/standing.h"
#include "records/account.h"

void effects_wake_in(Effects *effects, Usec duration)
{
    if (duration != NEVER)
        effects->step.wake_at = usec_min(effects->step.wake_at, effects->facts->now.since_start + duration);
}

static void start_checks(Effects *effects, const Task *task, const Result *result)
{
    for (Check check = 0; result->checks >> check; check++) {
        Stopwatch *pending = &effects->facts->answers[check].pending;
        if (!(result->checks & CHECK_BIT(check)) || (effects->settings->dry_run && check_is_hook(check)) ||
            (pending->running && !is_before(pending->started, result->checks_since)))
            continue;
        effects->last_check_number = effects->last_check_number % UINT32_MAX + 1;
        effects->step.check_numbers[check] = effects->last_check_number;
        effects->askers[check] = task;
        *pending = (Stopwatch){true, effects->facts->now};
    }
}

void effects_cancel_checks(Effects *effects, const Task *asker)
{
    for (Check check = 0; check < CHECK_COUNT; check++)
        if (effects->askers[check] == asker) {
            effects->step.check_numbers[check] = 0;
            effects->facts->answers[check].pending = (Stopwatch){0};
        }
}

static bool is_paced(const Result *result)
{
    return effect_is_write(result->effect->kind) && !result->unpaced;
}

static bool may_start(Effects *effects, const Task *task, const Result *result)
{
    EffectKind kind = result->effect->kind;
    if (effects->running || (kind == EFFECT_WRITE_LOCK && !effects->facts->lock_known))
        return false;
    if (effects->settings->dry_run && effect_is_write(kind) && kind != EFFECT_WRITE_CONDITION)
        return false;
    Usec delay = task_delay(task, is_paced(result), effects->facts->now);
    if (delay > 0)
        effects_wake_in(effects, delay);
    return delay <= 0;
}

/* If a patch that ends a cycle stays refused, every other try leaves the operator's labels for later. */
static void put_labels_off(const Facts *facts, const Attempt *attempt, NodePatch *patch)
{
    if (attempt_stuck_for(facts, attempt) < REFUSAL_PASSES_WITHIN / 2 || attempt->failures % 2)
        return;
    StrMap *due = &node_patch_history(patch, &facts->node)->labels_due;
    for (size_t i = patch->labels.count; i-- > 0;) {
        const StrPair *label = &patch->labels.pairs[i];
        if (after_prefix(label->key, KEY_PREFIX))
            continue;
        if (!strmap_has(due, label->key))
            strmap_set(due, label->key, label->value);
        strmap_remove(&patch->labels, label->key);
    }
}

/* A slot may be held for long before that. */
static Usec drain_began(const Facts *facts)
{
    const CycleRecord *record = &facts->node.record;
    return record->state == RECORD_ABSENT ? NEVER : usec_max(record->baseline.taken, facts->progress.cycle);
}

static void begin_probation_list(Facts *facts, const Settings *settings)
{
    const Sighting *displaced = &facts->seen[CHECK_DISPLACED_PODS];
    probation_clear(&facts->next_probation);
    facts->next_probation.listed = facts->now;
    digests_clear(&facts->onlooker.hosts);
    facts->onlooker = (Onlooker){.node = &facts->node,
                                 .lock = &facts->lock,
                                 .lock_name = facts->releases.own_lock,
                                 .pool = id_from(settings->pool),
                                 .expected_kernel = expected_kernel(facts),
                                 .expected_update = expected_update(facts),
                                 .drain_began = drain_began(facts),
                                 .now = facts->cluster_now};
    FOR_EACH (pod, displaced->pods, displaced->pod_count)
        if (!pod->ready && !pod->terminating)
            digests_add(&facts->onlooker.hosts, DIGEST_OF(pod->node), SEEN_PODS_MAX);
}

static void end_probation_list(Facts *facts)
{
    probation_finish(&facts->next_probation, &facts->onlooker, &facts->probation, facts->watched);
    probation_clear(&facts->probation);
    facts->probation = facts->next_probation;
    facts->next_probation = (Probation){0};
}

/* What the facts have to show as soon as an effect may have happened. */
static void note_start(Effects *effects, const Effect *effect)
{
    Facts *facts = effects->facts;
    if (effect->kind == EFFECT_LIST_NODES) {
        const CensusTerms terms = {.settings = effects->settings,
                                   .releases = &facts->releases,
                                   .self = &facts->node,
                                   .pools = &facts->seen[CHECK_POOL].pools,
                                   .outages = &facts->outages,
                                   .spec = own_slot_spec(facts, effects->settings),
                                   .expected_kernel = expected_kernel(facts),
                                   .expected_update = expected_update(facts),
                                   .tools = &facts->seen[CHECK_OTHER_TOOLS].tools,
                                   .all_nodes = effect->scope != NODES_IN_CYCLE};
        census_start(&facts->census, &terms, &facts->lock,
                     (Instant){facts->now.since_start, facts->cluster_now});
    } else if (effect->kind == EFFECT_LIST_PROBATION) {
        begin_probation_list(facts, effects->settings);
    } else if (effect->kind == EFFECT_READ_HOLDER) {
        node_clear(&facts->holder);
    } else if (effects->deed == TAKES_SLOT) {
        Checkpoint next = successor(facts->purpose, effects->position->checkpoint, DONE);
        facts->progress =
            (Progress){facts->cluster_now, facts->purpose, expected_update(facts), .checkpoints = 1U << next};
        facts->many_nodes = false;
    } else if (effects->deed == COMMITS) {
        facts->requests.own_commit = facts->progress.cycle;
    } else if (effect->kind == EFFECT_REBOOT) {
        facts->requests.made = facts->progress.cycle;
        facts->requests.made_at = facts->now;
        effects->step.evict = false;
    }
}

static void start(Effects *effects, Task *task, Result *result)
{
    if (result->deed == ENDS_CYCLE) {
        undo_cycle(&effects->facts->node, &result->effect->patch);
        put_labels_off(effects->facts, &task->attempt, &result->effect->patch);
    }
    const Facts *facts = effects->facts;
    account_make_room(&result->effect->patch, &facts->node);
    effects->paced = is_paced(result);
    effects->step.effect = effects->running = TAKE(result->effect);
    effects->owner = task;
    effects->started = facts->now;
    effects->deed = result->deed;
    effects->outcome = OUTCOME_NONE;
    events_move(&effects->events_on_success, &result->events);
    note_start(effects, effects->running);
}

void effects_obey(Effects *effects, Task *task, Result *result)
{
    effects_wake_in(effects, result->wake_in);
    start_checks(effects, task, result);
    if (result->kind != ACT)
        events_move(&effects->events, &result->events);
    else if (may_start(effects, task, result))
        start(effects, task, result);
    result_clear(result);
}

static void note_success(Effects *effects, const Effect *effect)
{
    Facts *facts = effects->facts;
    facts->progress.undone |= effects->deed == ENDS_CYCLE;
    if (effect->kind == EFFECT_LIST_NODES) {
        facts->census.complete = effect->scope != NODES_IF_FEW || !facts->many_nodes;
        facts->census.ended = facts->now;
    }
    if (effect->kind == EFFECT_LIST_PROBATION)
        end_probation_list(facts);
    if (effect->kind == EFFECT_LIST_EVICTIONS)
        facts->evictions_listed = effects->started;
    if (effect->kind == EFFECT_FIND_OTHER_LOCK)
        releases_note(&facts->releases, effect->subject, effects->outcome == OUTCOME_DONE);
    if (effect->kind == EFFECT_REBOOT) {
        facts->requests.outcome = effects->outcome;
        TEXT_COPY(facts->requests.detail, effects->detail);
    }
}

static void note_failure(Effects *effects, EffectKind kind)
{
    if (kind == EFFECT_WRITE_LOCK && effects->outcome == OUTCOME_UNKNOWN &&
        effects->owner->attempt.failing.count > 1)
        effects->facts->lock_write_failed = effects->facts->now;
    /* Even a conflict may hide our own write, which libcurl sends again if a connection drops. */
    if (effects->outcome == OUTCOME_REFUSED)
        return;
    bool condition_was_late = kind == EFFECT_WRITE_CONDITION && effects->outcome == OUTCOME_CONFLICT;
    effects->facts->node_known &= kind != EFFECT_WRITE_NODE && !condition_was_late;
    effects->facts->lock_known &= kind != EFFECT_WRITE_LOCK;
    if (kind == EFFECT_WRITE_LOCK && effects->outcome == OUTCOME_UNKNOWN)
        effects->late_lock_write = (Stopwatch){true, effects->facts->now};
}

void effects_conclude(Effects *effects)
{
    if (!effects->running || effects->outcome == OUTCOME_NONE)
        return;
    EffectKind kind = effects->running->kind;
    /* That another's object is gone is an answer, and a reboot request is never simply repeated. */
    bool looks_for_other = kind == EFFECT_READ_HOLDER || kind == EFFECT_FIND_OTHER_LOCK;
    if (effects->outcome == OUTCOME_DONE || kind == EFFECT_REBOOT ||
        (looks_for_other && effects->outcome == OUTCOME_MISSING)) {
        task_succeeded(effects->owner, kind, effects->paced, effects->facts->now);
        note_success(effects, effects->running);
        events_move(&effects->events, &effects->events_on_success);
    } else {
        task_failed(effects->owner, kind, effects->outcome, effects->detail, effects->facts->now,
                    &effects->random);
        note_failure(effects, kind);
        events_clear(&effects->events_on_success);
    }
    effect_free(TAKE(effects->running));
}

void effects_clear(Effects *effects)
{
    effect_free(effects->running);
    events_clear(&effects->events_on_success);
    events_clear(&effects->events);
}
