#include "cycle/core/events.h"

#include "base/array.h"
#include "base/text.h"

void events_add(Events *events, EventKind kind, const Node *node, const char *format, ...)
{
    CycleEvent *event =
        ARRAY_APPEND(events->items, events->count, (CycleEvent){.kind = kind, .node_uid = node->uid});
    TEXT_COPY(event->node, node->name);
    va_list args;
    va_start(args, format);
    text_vformat(event->message, sizeof(event->message), format, args);
    va_end(args);
}

static EventKind kind_of_return(const History *history)
{
    if (history_purpose(history, history->cycle) == PURPOSE_MAINTENANCE)
        return EVENT_HANDED_BACK;
    if (history->health.update.text[0] && history->last_reboot != history->restored)
        return EVENT_RESTORED_WITHOUT_REBOOT;
    return history_reversion(history) ? EVENT_RESTORED_ON_OLD_KERNEL : EVENT_RESTORED;
}

static void add_ending(Events *events, const History *old, const Node *node)
{
    const History *history = &node->history;
    bool failed = history->failed_cycles > old->failed_cycles;
    if (history->restored && !history->last_rollback[0])
        events_add(events, kind_of_return(history), node, "the node is back and %s",
                   node->unschedulable ? "stays cordoned, as it was before" : "takes pods again");
    else if (history->next_try > old->next_try)
        events_add(events, failed ? EVENT_FAILED : EVENT_CANCELLED, node,
                   "rolled back: %s; the next try is at %s", history->last_rollback,
                   time_text_seconds(history->next_try).text);
    else
        events_add(events, failed ? EVENT_FAILED : EVENT_CANCELLED, node, "rolled back: %s",
                   history->last_rollback);
}

static void add_verdict(Events *events, const Health *old, const Node *node)
{
    const Health *health = &node->history.health;
    if (health->verdict == old->verdict && health->cycle == old->cycle)
        return;
    if (health->verdict == HEALTH_FAILED)
        events_add(events, EVENT_UNHEALTHY, node, "the node has failed its %s: %s",
                   STORED_PURPOSES[history_purpose(&node->history, health->cycle)].name, health->cause);
    if (health->verdict == HEALTH_RECOVERED)
        events_add(events, EVENT_RECOVERED, node, "the node is healthy again; it had failed because %s",
                   health->cause);
}

/* One Event tells the whole of a return to the previous kernel, once the node has been judged on that. */
static void add_trial(Events *events, const History *old, const Node *node)
{
    const History *history = &node->history;
    const Trial *trial = &history->trial;
    const PastCycle *reversion = history_reversion(history);
    if (trial->state == TRIAL_STUCK && old->trial.state != TRIAL_STUCK)
        events_add(events, EVENT_CANNOT_REVERT, node,
                   "kernel %s has failed its trial and is held, but the node cannot go back to %s: %s",
                   trial->kernel.text, trial->previous.text, trial->cause);
    if (!reversion || !history_reversion(old) || old->health.verdict != HEALTH_PENDING ||
        history->health.verdict == HEALTH_PENDING)
        return;
    events_add(events, EVENT_REVERTED, node,
               "the node has gone back from kernel %s to %s, and %s. %s. The cause: %s",
               reversion->reverted_from.text, node->kernel.text,
               history->health.verdict == HEALTH_FAILED ? "is unhealthy on that one too"
               : node->unschedulable                    ? "is healthy, but cordoned"
                                                        : "is healthy and takes pods",
               trial->state == TRIAL_REVERTED ? "The new kernel is held, and the node does not try it again"
                                              : "The new kernel is not held, and gets another try",
               trial->cause);
}

static void add_account(Events *events, const PastCycles *old, const Node *node)
{
    const PastCycles *past = &node->history.past;
    const PastCycle *cycle = past->count > 0 ? &past->items[past->count - 1] : NULL;
    const PastCycle *before = cycle ? past_cycles_find(old, cycle->started) : NULL;
    if (!cycle || !cycle->ended || (before && before->verdict == cycle->verdict))
        return;

    CLEANUP(cJSON_Delete) cJSON *json = past_cycle_encode(cycle);
    char *text = json_print(json);
    /* Escapes can make it too long for an Event, and half a record is no JSON. */
    if (strlen(text) >= MESSAGE_SIZE) {
        cJSON_DeleteItemFromObjectCaseSensitive(json, "cause");
        free(text);
        text = json_print(json);
    }
    events_add(events, EVENT_CYCLE_ENDED, node, "%s", text);
    free(text);
}

void events_add_changes(Events *events, const Settings *settings, const Node *old, const Node *node)
{
    const CycleRecord *record = &node->record;
    bool same_cycle = record->cycle == old->record.cycle;

    if (record->state == RECORD_OK && !same_cycle)
        events_add(events, EVENT_CYCLE_STARTED, node, "took a slot in the lock and began %s %s cycle",
                   record->purpose == PURPOSE_UPDATE ? "an" : "a", STORED_PURPOSES[record->purpose].name);
    if (record->cordon != CORDON_NONE && !(same_cycle && old->record.cordon != CORDON_NONE))
        events_add(events, EVENT_DRAINING, node, "%s; %s",
                   record->cordon == CORDON_OURS ? "cordoned the node" : "the node was cordoned already",
                   settings->skip_drain ? "its pods stay" : "evicting its pods");
    if (node_is_in_maintenance(node) && !(same_cycle && node_is_in_maintenance(old)))
        events_add(events, EVENT_MAINTENANCE, node, "the node is drained for %s", record->why);
    if (record->install_began && !(same_cycle && old->record.install_began))
        events_add(events, EVENT_INSTALLING, node, "installing %s", record->why);
    if (node->history.cycle && node->history.cycle != old->history.cycle)
        add_ending(events, &old->history, node);
    add_verdict(events, &old->history.health, node);
    add_trial(events, &old->history, node);
    add_account(events, &old->history.past, node);
}

void events_move(Events *events, Events *from)
{
    FOR_EACH (event, from->items, from->count)
        ARRAY_APPEND(events->items, events->count, *event);
    events_clear(from);
}

bool events_take(Events *events, CycleEvent *ret)
{
    if (events->count == 0)
        return false;
    *ret = events->items[0];
    ARRAY_REMOVE(events->items, events->count, &events->items[0]);
    return true;
}

void events_clear(Events *events)
{
    free(events->items);
    *events = (Events){0};
}
