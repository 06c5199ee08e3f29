/* The status and the news. */
#include "cycle/state.h"

void say(Cycle *c, Reason reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(c->status.message, sizeof(c->status.message), format, args);
    va_end(args);
    c->status.reason = reason;

    const Answer *sentinel = &c->answers[CHECK_SENTINEL];
    if (reason_phase(reason) == PHASE_WAITING && sentinel->verdict == VERDICT_YES && sentinel->detail[0])
        TEXT_FORMAT(c->status.message, "%s (%s)", c->status.message, sentinel->detail);
}

__attribute__((format(printf, 4, 0))) static void
write_news(CycleEvent *news, EventKind kind, const Node *node, const char *format, va_list args)
{
    news->kind = kind;
    news->node_uid = node->uid;
    TEXT_COPY(news->node, node->name);
    text_vformat(news->message, sizeof(news->message), format, args);
}

void announce(Cycle *c, EventKind kind, const char *format, ...)
{
    if (c->news_count == NEWS_QUEUE_SIZE)
        return;
    va_list args;
    va_start(args, format);
    write_news(&c->news[c->news_count++], kind, &c->node, format, args);
    va_end(args);
}

void announce_on_success(Cycle *c, EventKind kind, const Node *node, const char *format, ...)
{
    ASSERT(c->news_on_success_count < ARRAY_SIZE(c->news_on_success));
    va_list args;
    va_start(args, format);
    write_news(&c->news_on_success[c->news_on_success_count++], kind, node ? node : &c->node, format, args);
    va_end(args);
}

/* News comes from what the Node shows, not from replies, so a lost reply loses none and a restart repeats
 * none. */
void announce_changes(Cycle *c, const Node *old)
{
    const CycleRecord *record = &c->node.record;
    const History *history = &c->node.history;
    bool same_cycle = record->cycle == old->record.cycle;

    if (record->state == RECORD_OK && !same_cycle)
        announce(c, EVENT_CYCLE_STARTED, "took a slot in the lock and began a reboot cycle");
    if (record->cordon != CORDON_NONE && !(same_cycle && old->record.cordon != CORDON_NONE))
        announce(c, EVENT_DRAINING, "%s; %s",
                 record->cordon == CORDON_OURS ? "cordoned the node" : "the node was cordoned already",
                 c->settings->skip_drain ? "its pods stay" : "evicting its pods");
    if (!history->cycle || history->cycle == old->history.cycle)
        return;
    if (history->restored)
        announce(c, EVENT_RESTORED, "the node is back and %s",
                 c->node.unschedulable ? "stays cordoned, as it was before" : "takes pods again");
    else if (history->failed_cycles > old->history.failed_cycles)
        announce(c, EVENT_FAILED, "rolled back: %s; the next try is at %s", history->last_rollback,
                 time_text_seconds(history->next_try).text);
    else
        announce(c, EVENT_CANCELLED, "rolled back: %s", history->last_rollback);
}

bool cycle_take_event(Cycle *c, CycleEvent *ret)
{
    if (c->news_count == 0)
        return false;
    *ret = c->news[0];
    memmove(c->news, c->news + 1, --c->news_count * sizeof(*c->news));
    return true;
}
