#include "cycle/stages/record.h"

#include "cycle/core/limits.h"
#include "cycle/core/preflight.h"
#include "cycle/core/standing.h"
#include "cycle/stages/baseline.h"
#include "records/grants.h"
#include "records/kept.h"

typedef struct Freshness {
    bool started;
    Stopwatch asking;
    LocalTime passed;
} Freshness;

/* After a wait for others or for the hook, the preflight's answers and the census are old. */
static Result check_again_if_stale(const Facts *facts, const Settings *settings, StageState *state)
{
    Freshness *freshness = stage_memory(state, sizeof(*freshness));
    /* Only the preflight asks that one, so it dates the rest. */
    if (!freshness->started)
        *freshness = (Freshness){.started = true, .passed = facts->answers[CHECK_PERMISSIONS].answered};
    /* The stage that counts is a lasting one, so it has judged the new census by now. */
    if (state->succeeded & EFFECT_BIT(EFFECT_LIST_NODES))
        *freshness = (Freshness){.started = true, .passed = facts->census.ended};
    if (!freshness->asking.running && time_since(facts, freshness->passed) <= PREFLIGHT_FRESH_FOR)
        return done();

    Result preflight = run_preflight_in_one_go(facts, settings, &freshness->asking);
    return preflight.kind == DONE ? list_nodes_for_census(facts, settings) : preflight;
}

static void change(Changes *changes, const StrMap *current, const char *key, const char *value)
{
    strmap_set(&changes->set, key, value);
    strmap_set(&changes->earlier, key, strmap_get(current, key));
}

static void change_label(CycleRecord *record, const Node *node, const char *key, const char *value)
{
    const StrMap *due = &node->history.labels_due;
    change(&record->labels, strmap_has(due, key) ? due : &node->labels, key, value);
}

static void change_annotation(CycleRecord *record, const Node *node, const NodePatch *patch, const char *key)
{
    change(&record->annotations,
           strmap_has(&patch->annotations, key) ? &patch->annotations : &node->annotations, key, "true");
}

void note_terms_of_boot(CycleRecord *record, const Facts *facts, const Settings *settings)
{
    note_need(record, facts);
    grants_note(record, &facts->node);
    record->has_verify_hook = hook_is_set(&settings->hooks[HOOK_VERIFY]);
    record->has_post_reboot_hook = hook_is_set(&settings->hooks[HOOK_POST_REBOOT]);
}

STAGE(record_cycle)
{
    Result result = await_fresh_pods(facts, settings, state->entered);
    if (result.kind == DONE)
        result = check_again_if_stale(facts, settings, state);
    if (result.kind != DONE)
        return result;

    const Node *node = &facts->node;
    const Slot *slot = own_slot(facts);
    result = write_node(facts);
    NodePatch *patch = &result.effect->patch;
    CycleRecord *record = node_patch_record(patch, node, PHASE_DRAINING);
    record->lock = xstrdup(facts->releases.own_lock);
    record->purpose = facts->purpose;
    record->boot_id = facts->boot_id;
    record->node_uid = node->uid;
    record->cycle = slot->created;
    record->since = facts->cluster_now;
    record->pool = id_from(settings->pool);
    record->canary = ramps_up(facts, settings) && facts->census.passed == 0;
    record->expires = slot->ttl > 0 ? slot_expiry(slot) : 0;
    note_terms_of_boot(record, facts, settings);
    record->baseline = baseline_now(facts, settings);
    if (check_applies(settings, CHECK_SILENCED)) {
        History *history = node_patch_history(patch, node);
        history->silence_due = true;
        str_replace(&history->lock, facts->releases.own_lock);
    }

    /* Kubernetes takes any value but "false", and Calico only this one. */
    if (settings->exclude_from_load_balancers)
        change_label(record, node, KEY_NO_LOAD_BALANCERS, "true");
    FOR_EACH (label, settings->pre_reboot_labels.pairs, settings->pre_reboot_labels.count)
        change_label(record, node, label->key, label->value);
    /* An empty node is just what an autoscaler removes. */
    kept_end(patch, node);
    change_annotation(record, node, patch, KEY_AUTOSCALER_KEEP);
    change_annotation(record, node, patch, KEY_KARPENTER_KEEP);
    strmap_merge(&patch->labels, &record->labels.set);
    strmap_merge(&patch->annotations, &record->annotations.set);
    return result;
}

/* What others have changed since stays theirs, and what the patch sets anyway wins. */
static void undo_changes(StrMap *patch, const StrMap *current, const Changes *changes)
{
    FOR_EACH (set, changes->set.pairs, changes->set.count)
        if (streq(strmap_get(current, set->key), set->value) && !strmap_has(patch, set->key))
            strmap_set(patch, set->key, strmap_get(&changes->earlier, set->key));
}

void undo_record(const Node *node, NodePatch *patch)
{
    undo_changes(&patch->labels, &node->labels, &node->record.labels);
    undo_changes(&patch->annotations, &node->annotations, &node->record.annotations);
    patch->record_edit = EDIT_REMOVE;
    strmap_set(&patch->labels, KEY_CYCLE, NULL);
}

STAGE(keep_cycle_label)
{
    const Node *node = &facts->node;
    bool labelled = strmap_has(&node->labels, KEY_CYCLE);
    if (labelled ? node->record.state != RECORD_ABSENT : !is_now(facts, TAKEN_OUT))
        return done();
    Result result = write_node(facts);
    strmap_set(&result.effect->patch.labels, KEY_CYCLE, labelled ? NULL : phase_name(node->record.phase));
    return result;
}
