#include "cycle/chores/tidy.h"

#include "cycle/core/limits.h"
#include "records/kept.h"

/* Records that name a lock which is gone become this agent's to finish. */
STAGE(find_other_releases)
{
    const Node *node = &facts->node;
    const History *history = &node->history;
    bool owes = history_is_unfinished(history) || health_is_in_doubt(&history->health) ||
                history->consecutive_reboots > 0 || history->labels_due.count > 0 || history->silence_due ||
                history->lease_due || strmap_has(&node->annotations, KEY_KEPT);
    const char *const names[] = {node->record.lock, node->pending.lock, node->ticket.lock, node->update.lock,
                                 owes ? history->lock : NULL};
    struct {
        LocalTime looked;
        size_t next;
    } *search = stage_memory(state, sizeof(*search));
    if (state->succeeded) {
        search->looked = facts->now;
        search->next++;
    }

    Result result = done();
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *name = names[(search->next + i) % ARRAY_SIZE(names)];
        if (releases_may_act_on(&facts->releases, name))
            continue;
        Usec left = recheck_interval(settings) - time_since(facts, search->looked);
        if (left <= 0 || releases_owner(&facts->releases, name) == OWNER_UNKNOWN)
            return find_other_lock(name);
        result = wait_for(left);
    }
    return result;
}

static bool is_between_cycles(const Facts *facts)
{
    return facts->node.record.state == RECORD_ABSENT && history_is_ours(facts);
}

STAGE(forget_reboot_loop)
{
    if (!is_between_cycles(facts) || facts->node.history.consecutive_reboots == 0 ||
        facts->answers[CHECK_SENTINEL].value != ANSWER_NO)
        return done();
    Result result = write_node(facts);
    node_patch_history(&result.effect->patch, &facts->node)->consecutive_reboots = 0;
    return result;
}

/* A pass does this in its own patch. This is for every other end of a verdict. */
STAGE(admit_autoscalers)
{
    const Node *node = &facts->node;
    if (!strmap_has(&node->annotations, KEY_KEPT) || !is_between_cycles(facts) ||
        node->history.health.verdict == HEALTH_PENDING)
        return done();
    Result result = write_node(facts);
    if (kept_end(&result.effect->patch, node))
        return result;
    result_clear(&result);
    return done();
}

typedef struct DueLabels {
    Stopwatch trying;
    bool reported;
} DueLabels;

/* One label at a time, and another after each failure, so that one that is refused holds up no other. */
STAGE(set_labels_due)
{
    const Node *node = &facts->node;
    const StrMap *due = &node->history.labels_due;
    DueLabels *labels = stage_memory(state, sizeof(*labels));
    if (!is_between_cycles(facts) || due->count == 0) {
        *labels = (DueLabels){0};
        return done();
    }

    const StrPair *label = &due->pairs[(size_t)state->attempt->failures % due->count];
    Result result = write_node(facts);
    NodePatch *patch = &result.effect->patch;
    strmap_remove(&node_patch_history(patch, node)->labels_due, label->key);
    if (run_watched(facts, &labels->trying) < LABELS_TRIED_FOR)
        strmap_set(&patch->labels, label->key, label->value);

    /* By now each that is left has been refused on its own. */
    if (!labels->reported && state->attempt->refused.running &&
        (size_t)state->attempt->failures >= due->count) {
        char keys[MESSAGE_SIZE / 4] = "";
        FOR_EACH (other, due->pairs, due->count)
            TEXT_LIST_ADD(keys, other->key);
        result_clear(&result);
        result = wait_for(1);
        labels->reported = true;
        events_add(&result.events, EVENT_LABEL_REFUSED, node,
                   "the node is restored but for the labels %s, which are tried for %s more: %s", keys,
                   duration_text(LABELS_TRIED_FOR).text, state->attempt->detail);
    }
    return result;
}
