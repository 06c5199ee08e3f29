#include "cycle/chores/stalls.h"

#include "cycle/stages/healing.h"
#include "records/tools.h"

Usec stall_time(const Settings *settings, Phase phase, Usec since)
{
    if (settings->stall_after == 0)
        return NEVER;
    Usec jobs = settings->drain_wait_selectors.count > 0 ? settings->drain_wait_timeout : 0;
    return since + settings->stall_after +
           (phase == PHASE_DRAINING ? settings->drain_delay + jobs + settings->reboot_delay : 0);
}

/* A later report covers the earlier ones. */
static int rank_of(Phase phase)
{
    static const int RANKS[PHASE_COUNT] = {
        [PHASE_DRAINING] = 1, [PHASE_INSTALLING] = 2, [PHASE_REBOOTING] = 3, [PHASE_COOLING] = 4};
    return RANKS[phase];
}

static void add_stall(Result *result, const Settings *settings, const Node *node, Phase phase,
                      const char *detail)
{
    events_add(&result->events, EVENT_STALLED, node, "the %s has stalled for over %s: %s",
               phase == PHASE_DRAINING     ? "drain"
               : phase == PHASE_INSTALLING ? "install"
                                           : "return",
               duration_text(settings->stall_after).text, detail);
}

Result report_stall(const Facts *facts, const Settings *settings, const Slot *slot, const Node *node,
                    Phase phase, const char *detail)
{
    TimeText key = time_text(slot->created);
    if (rank_of(phase_from_name(strmap_get(&facts->lock.stalled, key.text))) >= rank_of(phase))
        return done();
    Result result = write_lock(facts);
    strmap_set(&result.effect->lock.stalled, key.text, phase_name(phase));
    add_stall(&result, settings, node, phase, detail);
    return result;
}

typedef struct Span {
    Phase phase;
    Usec since;
} Span;

static Span current_span(const Facts *facts)
{
    const Node *node = &facts->node;
    if (is_now(facts, PREPARING))
        return (Span){PHASE_DRAINING, slot_start(own_slot(facts))};
    if (is_now(facts, STANDING_STILL) || other_releases_cycle(facts))
        return (Span){PHASE_IDLE};
    /* No record tells when the node was handed back. */
    if (phase_is_open_ended(node->record.phase))
        return (Span){is_now(facts, RETURNING) ? PHASE_REBOOTING : PHASE_IDLE,
                      facts->cluster_now - time_since(facts, facts->checkpoint_reached)};
    if (node->record.phase == PHASE_INSTALLING && node->record.installed)
        return (Span){PHASE_REBOOTING, node->record.installed};
    if (node->record.phase == PHASE_INSTALLING && node_has_failed_in_cycle(node))
        return (Span){PHASE_IDLE};
    if (node->record.state == RECORD_OK)
        return (Span){node->record.phase, node->record.since};
    bool endless = node->history.hook_due || node_is_leaving(node) ||
                   (verdict_is_pending(facts) && facts->answers[CHECK_PATCHED].value == ANSWER_ERROR) ||
                   (verdict_is_pending(facts) && facts->answers[CHECK_OBJECTS].value &&
                    find_unhealed_objects(facts, (char[CAUSE_SIZE]){""}));
    return (Span){is_now(facts, ENDING) && endless ? PHASE_COOLING : PHASE_IDLE, node->history.restored};
}

STAGE(report_own_stall)
{
    Phase *reported = stage_memory(state, sizeof(*reported));
    Span span = current_span(facts);
    if (span.phase == PHASE_IDLE)
        *reported = PHASE_IDLE;
    if (rank_of(*reported) >= rank_of(span.phase))
        return done();
    Result result = wait_for(timeout_left(facts, span.since, stall_time(settings, span.phase, span.since)));
    if (result.kind != DONE)
        return result;

    const Slot *slot = own_slot(facts);
    if (facts->lock_known && slot) {
        result = report_stall(facts, settings, slot, &facts->node, span.phase, facts->status.message);
    } else if (facts->lock_known) {
        add_stall(&result, settings, &facts->node, span.phase, facts->status.message);
        *reported = span.phase;
    }
    result.follows_lock = true;
    return result;
}
