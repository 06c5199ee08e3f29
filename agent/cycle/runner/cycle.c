/* Turning what the driver tells into facts. Nothing here decides: that waits for the next step, which brings
 * the time. */
#include "cycle/runner/cycle.h"

#include "base/array.h"
#include "cycle/core/limits.h"
#include "cycle/core/trial.h"
#include "cycle/core/update.h"
#include "cycle/runner/future_times.h"
#include "cycle/runner/runner.h"
#include "cycle/stages/other_tools.h"
#include "cycle/stages/silence.h"

struct Cycle {
    Runner runner;
    FutureTimes future_times;
    uint64_t new_answers; /* CHECK_BITs of those that have come since the last step. */
    bool new_lock, new_pods;
    Stopwatch since_inhibitor;
    char inhibitor[640];
};

Cycle *cycle_new(const Settings *settings, const char *boot_id, uint64_t seed)
{
    Cycle *cycle = xcalloc(1, sizeof(*cycle));
    Facts *facts = &cycle->runner.facts;
    runner_init(&cycle->runner, settings, seed);
    facts->boot_id = id_from(boot_id);
    facts->releases.own_lock =
        lock_name_new(settings->ds_namespace, settings->ds_name, settings->lock_annotation);
    facts->stands_aside = settings->pool;
    ASSERT(facts->boot_id.text[0]);
    return cycle;
}

void cycle_free(Cycle *cycle)
{
    if (cycle)
        runner_clear(&cycle->runner);
    free(cycle);
}

/* A gap between two inhibitors counts as inhibited. */
static void bridge_inhibitors(Cycle *cycle, LastAnswer *answer)
{
    if (answer->value == ANSWER_NO) {
        cycle->since_inhibitor = (Stopwatch){true, answer->answered};
        TEXT_FORMAT(cycle->inhibitor, "%s; waiting until no inhibitor has been seen for %s", answer->detail,
                    duration_text(INHIBITOR_QUIET_TIME).text);
    }
    if (answer->value != ANSWER_ERROR && cycle->since_inhibitor.running &&
        time_between(cycle->since_inhibitor.started, answer->asked) < INHIBITOR_QUIET_TIME) {
        answer->value = ANSWER_NO;
        memcpy(answer->detail, cycle->inhibitor, sizeof(answer->detail));
    }
}

static void bring_facts_up_to(Cycle *cycle, Instant now)
{
    const Settings *settings = cycle->runner.settings;
    Facts *facts = &cycle->runner.facts;
    facts->now = (LocalTime){now.local};
    facts->started = facts->started.since_start ? facts->started : facts->now;
    facts_set_cluster_time(facts, settings, now.cluster);
    outages_advance(&facts->outages, facts->now);
    facts->watched = now.local - facts->outages.total;
    future_times_correct_node(&cycle->future_times, settings, &facts->node, now.cluster);
    future_times_correct_lock(&cycle->future_times, &facts->lock, now.cluster);

    facts->too_old = settings->max_uptime > 0 && uptime(facts) >= settings->max_uptime;

    for (Check check = 0; cycle->new_answers >> check; check++)
        if (cycle->new_answers & CHECK_BIT(check))
            facts->answers[check].answered = facts->now;
    if (cycle->new_answers & CHECK_BIT(CHECK_INHIBITORS))
        bridge_inhibitors(cycle, &facts->answers[CHECK_INHIBITORS]);
    follow_pending_update(facts, settings, cycle->new_answers & CHECK_BIT(CHECK_UPDATES));
    cycle->new_answers = 0;
    if (cycle->new_lock)
        facts->lock_seen = facts->now;
    if (cycle->new_pods)
        facts->pods_changed = facts->now;
    cycle->new_lock = cycle->new_pods = false;
}

const Step *cycle_step(Cycle *cycle, Instant now)
{
    Effects *effects = &cycle->runner.effects;
    effects->step.effect = NULL;
    effects->step.wake_at = NEVER;
    bring_facts_up_to(cycle, now);
    effects_wake_in(effects, time_until_lapse(effects->facts, effects->settings));
    effects_conclude(effects);
    runner_step(&cycle->runner);
    /* Timeouts stand still in an outage, so one that is nearly over would wake the agent all the time. */
    if (effects->facts->outages.ongoing && effects->step.wake_at != NEVER)
        effects->step.wake_at = usec_max(effects->step.wake_at, now.local + STEP_IN_OUTAGE_EVERY);
    return &effects->step;
}

bool cycle_take_event(Cycle *cycle, CycleEvent *ret)
{
    return events_take(&cycle->runner.effects.events, ret);
}

/* Whoever committed, if it was not this process, may have asked for the reboot. */
static void note_commit(Requests *requests, const CycleRecord *record)
{
    if (record->phase != PHASE_REBOOTING || record->cycle == requests->own_commit ||
        record->cycle == requests->inherited)
        return;
    requests->inherited = record->cycle;
    requests->inherited_count = record->requests > 1 ? record->requests : 1;
}

void cycle_saw_node(Cycle *cycle, Node *node)
{
    const Settings *settings = cycle->runner.settings;
    Facts *facts = &cycle->runner.facts;
    facts->node_known = node;
    if (!node)
        return;

    CLEAR(node_clear) Node old = facts->node;
    facts->node = *node;
    *node = (Node){0};
    const Node *new = &facts->node;
    note_commit(&facts->requests, &new->record);
    const char *lock = new->record.state == RECORD_OK ? new->record.lock : new->history.lock;
    if (id_equal(&old.uid, &new->uid) && !settings->dry_run && releases_may_act_on(&facts->releases, lock))
        events_add_changes(&cycle->runner.effects.events, settings, &old, new);
}

void cycle_saw_mistake(Cycle *cycle, const char *mistake)
{
    TEXT_COPY(cycle->runner.facts.mistake, mistake);
}

void cycle_saw_pool_size(Cycle *cycle, int size)
{
    cycle->runner.facts.pool_size = size;
}

void cycle_saw_ticket_list(Cycle *cycle, bool complete)
{
    (complete ? queue_end_list : queue_begin_list)(&cycle->runner.facts.queue);
}

bool cycle_saw_ticket(Cycle *cycle, const Node *node, bool gone)
{
    Queue *queue = &cycle->runner.facts.queue;
    bool changed = gone ? queue_remove(queue, node->name)
                        : queue_put(queue, node, cycle->runner.facts.releases.own_lock);
    return changed && queue->complete;
}

void cycle_saw_lock(Cycle *cycle, Lock *lock)
{
    Facts *facts = &cycle->runner.facts;
    facts->lock_known = lock;
    lock_clear(&facts->lock);
    if (!lock)
        return;
    facts->lock = *lock;
    facts->agent_count = lock->agent_count > 0 ? lock->agent_count : facts->agent_count;
    *lock = (Lock){0};
    cycle->new_lock = true;
}

void cycle_doubt_node(Cycle *cycle)
{
    cycle->runner.facts.node_known = false;
}

void cycle_doubt_lock(Cycle *cycle)
{
    cycle->runner.facts.lock_known = false;
}

void cycle_saw_peer(Cycle *cycle, const Node *peer, Usec now)
{
    Facts *facts = &cycle->runner.facts;
    Node corrected = *peer; /* It borrows the peer's strings. */
    future_times_correct_node(&cycle->future_times, cycle->runner.settings, &corrected, now);
    EffectKind kind = cycle->runner.effects.running->kind;
    if (kind == EFFECT_LIST_NODES) {
        census_add(&facts->census, &corrected);
    } else if (kind == EFFECT_LIST_PROBATION) {
        probation_add(&facts->next_probation, &facts->onlooker, &corrected, &facts->evicted);
    } else if (kind == EFFECT_LIST_EVICTIONS) {
        digests_merge(&facts->evicted, &peer->record.baseline.evicted, EVICTED_KNOWN_MAX);
        digests_merge(&facts->evicted, &peer->history.health.baseline.evicted, EVICTED_KNOWN_MAX);
    } else {
        node_clear(&facts->holder);
        facts->holder = node_copy(&corrected);
    }
}

void cycle_saw_many_nodes(Cycle *cycle)
{
    cycle->runner.facts.many_nodes = true;
}

DrainTerms cycle_drain_terms(const Cycle *cycle)
{
    const Facts *facts = &cycle->runner.facts;
    DrainTerms terms = {.cycle = facts->node.record.cycle,
                        .cordoned_at = facts->node.record.cordoned_at,
                        .needed_since = node_needed_since(&facts->node, facts->cluster_now),
                        .labels = strmap_copy(&facts->node.labels),
                        .outages = facts->outages,
                        .now = {facts->now.since_start, facts->cluster_now}};
    bool ahead = true;
    FOR_EACH (slot, facts->lock.slots, facts->lock.count) {
        if (streq(slot->node, facts->node.name))
            ahead = false;
        else if (!slot_is_manual(slot) && slot->phase != PHASE_COOLING)
            ARRAY_APPEND(terms.others, terms.other_count,
                         (OtherSlot){xstrdup(slot->node), slot->created, ahead});
    }
    return terms;
}

void cycle_saw_drain(Cycle *cycle, const DrainReport *report)
{
    /* A watch that has gone silent does not break for a while, so it takes a read to find an outage. */
    if (report->unanswered > cycle->runner.facts.drain.unanswered)
        cycle_doubt_node(cycle);
    cycle->runner.facts.drain = *report;
}

void cycle_saw_pod_change(Cycle *cycle)
{
    cycle->new_pods = true;
}

Subjects cycle_check_subjects(const Cycle *cycle, Check check)
{
    const Facts *facts = &cycle->runner.facts;
    const Baseline *baseline = own_baseline(facts);
    Subjects subjects = {0};
    if (check == CHECK_OWN_PODS && facts->node.record.state == RECORD_ABSENT)
        subjects.owners = digests_copy(&baseline->daemonsets);
    if (check == CHECK_DISPLACED_PODS || check == CHECK_CONTROLLERS)
        subjects = (Subjects){strlist_copy(&baseline->namespaces), digests_copy(&baseline->displaced)};
    if (check == CHECK_PEERS_PODS)
        FOR_EACH (peer, facts->census.peers, facts->census.peer_count)
            strlist_add(&subjects.names, peer->name);
    if (check == CHECK_PROBATION_PODS)
        FOR_EACH (updated, facts->probation.nodes, facts->probation.count)
            strlist_add(&subjects.names, updated->node.name);
    if (check == CHECK_SILENCED)
        strlist_add(&subjects.names, time_text(silence_end(facts, cycle->runner.settings)).text);
    if (check_is_trial_step(check))
        subjects.names = trial_step_words(facts, cycle->runner.settings, check);
    if (check_is_update_step(check))
        strlist_add(&subjects.names, update_job_step(facts, cycle->runner.settings, check));
    subjects.cycle = check_is_trial_step(check) ? facts->node.history.trial.cycle : facts->node.record.cycle;
    subjects.update = facts->node.record.update;
    subjects.with_cordoned = cluster_is_large(facts) && !is_now(facts, DRAINING);
    subjects.purpose = cycle_purpose(facts);
    subjects.node_uid = facts->node.uid;
    subjects.lease_duration = lease_duration(facts, cycle->runner.settings);
    return subjects;
}

void cycle_saw(Cycle *cycle, Check check, Sighting *sighting)
{
    Facts *facts = &cycle->runner.facts;
    if (check == CHECK_PROBATION_PODS &&
        time_since(facts, facts->answers[check].answered) > WATCH_BROKEN_AFTER)
        sighting_clear(&facts->seen[check]);
    if (check == CHECK_OWN_PODS || check == CHECK_PROBATION_PODS)
        sighting_follow(sighting, &facts->seen[check], &facts->node.history.health.baseline.containers,
                        facts->watched, cycle->runner.settings->daemonset_ready_timeout);
    sighting_clear(&facts->seen[check]);
    facts->seen[check] = *sighting;
    *sighting = (Sighting){0};
}

void cycle_answer(Cycle *cycle, Check check, Answer value, const char *detail)
{
    LastAnswer *answer = &cycle->runner.facts.answers[check];
    ASSERT(answer->pending.running && value != ANSWER_NONE);
    cycle->runner.effects.step.check_numbers[check] = 0;
    cycle->new_answers |= CHECK_BIT(check);
    /* An error changes nothing, except at first, when the agent must be free to end a cycle. */
    if (check == CHECK_POOL && (value != ANSWER_ERROR || answer->value == ANSWER_NONE))
        cycle->runner.facts.stands_aside = value == ANSWER_NO;
    if (check == CHECK_OWN_PODS || check == CHECK_PROBATION_PODS || check == CHECK_DISPLACED_PODS)
        cycle->runner.facts.outages.unanswered = value == ANSWER_ERROR;
    answer->value = value;
    answer->asked = answer->pending.started;
    answer->pending = (Stopwatch){0};
    if (!streq(answer->detail, detail))
        TEXT_COPY(answer->detail, detail);
}

void cycle_effect_done(Cycle *cycle, Outcome outcome, const char *detail)
{
    Effects *effects = &cycle->runner.effects;
    ASSERT(effects->running && effects->outcome == OUTCOME_NONE && outcome != OUTCOME_NONE);
    if (effects->running->kind != EFFECT_REBOOT)
        effects->facts->outages.unanswered = outcome == OUTCOME_UNKNOWN;
    effects->outcome = outcome;
    TEXT_COPY(effects->detail, outcome == OUTCOME_DONE ? "" : detail);
}

const Facts *cycle_facts(const Cycle *cycle)
{
    return &cycle->runner.facts;
}

const Settings *cycle_settings(const Cycle *cycle)
{
    return cycle->runner.settings;
}

const Stage *cycle_stage(const Cycle *cycle)
{
    return &STAGES[cycle->runner.row];
}
