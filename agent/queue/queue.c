#include "queue/queue.h"

#include "base/array.h"
#include "base/text.h"
#include "queue/limits.h"

static int compare_name_with_entry(const void *name, const void *entry)
{
    return strcmp(name, ((const QueueEntry *)entry)->name);
}

static size_t position(const Queue *queue, const char *name)
{
    return ARRAY_POSITION(queue->entries, queue->count, name, compare_name_with_entry);
}

QueueEntry *queue_find(const Queue *queue, const char *name)
{
    size_t at = position(queue, name);
    return at < queue->count && streq(queue->entries[at].name, name) ? &queue->entries[at] : NULL;
}

QueueEntry *queue_insert(Queue *queue, const char *name)
{
    QueueEntry *known = queue_find(queue, name);
    return known ? known
                 : ARRAY_INSERT(queue->entries, queue->count, position(queue, name),
                                (QueueEntry){.name = xstrdup(name)});
}

bool queue_remove(Queue *queue, const char *name)
{
    QueueEntry *entry = queue_find(queue, name);
    if (!entry)
        return false;
    free(entry->name);
    ARRAY_REMOVE(queue->entries, queue->count, entry);
    return true;
}

bool queue_put(Queue *queue, const Node *node, const char *lock)
{
    const History *history = &node->history;
    Ticket ticket = streq(node->ticket.lock, lock) ? node->ticket : (Ticket){0};
    Voucher voucher = streq(history->lock, lock) ? health_voucher(&history->health) : (Voucher){0};
    ticket.lock = NULL;
    if (node_is_in_cycle(node) || (ticket.state != RECORD_OK && !voucher.until))
        return queue_remove(queue, node->name);

    QueueEntry *entry = queue_insert(queue, node->name);
    bool changed = !ticket_equal(&entry->ticket, &ticket) || entry->voucher.until != voucher.until;
    if (changed)
        *entry = (QueueEntry){.name = entry->name, .ticket = ticket};
    entry->voucher = voucher;
    entry->listed = true;
    return changed;
}

void queue_begin_list(Queue *queue)
{
    FOR_EACH (entry, queue->entries, queue->count)
        entry->listed = false;
}

void queue_end_list(Queue *queue)
{
    for (size_t i = queue->count; i-- > 0;)
        if (!queue->entries[i].listed)
            queue_remove(queue, queue->entries[i].name);
    queue->complete = true;
}

void queue_clear(Queue *queue)
{
    FOR_EACH (entry, queue->entries, queue->count)
        free(entry->name);
    free(queue->entries);
    *queue = (Queue){0};
}

Usec queue_call_timeout(const QueueEntry *entry)
{
    return usec_doubled(CALL_TIMEOUT_FIRST, entry->misses, CALL_TIMEOUT_MOST);
}

void queue_pass_over(Queue *queue, const char *name, Usec now)
{
    QueueEntry *silent = queue_find(queue, name);
    Usec next_round = 0;
    Usec least = usec_doubled(PASSED_OVER_FIRST, silent->misses, PASSED_OVER_MOST);
    silent->misses += silent->misses < 16;
    FOR_EACH (entry, queue->entries, queue->count)
        next_round += entry->misses > 0 ? queue_call_timeout(entry) : 0;
    silent->passed_over_until = now + usec_max(least, next_round * TIME_PER_TIME_IN_VAIN);
}
