#include "queue/queue.h"

#include "base/text.h"
#include "queue/limits.h"

/* Where the name is, or belongs. */
static size_t position(const Queue *queue, const char *name)
{
    size_t low = 0, high = queue->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(queue->entries[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

QueueEntry *queue_find(const Queue *queue, const char *name)
{
    size_t at = position(queue, name);
    return at < queue->count && streq(queue->entries[at].name, name) ? &queue->entries[at] : NULL;
}

static QueueEntry *insert(Queue *queue, const char *name)
{
    size_t at = position(queue, name);
    if (queue->count % 64 == 0)
        queue->entries = xreallocarray(queue->entries, queue->count + 64, sizeof(*queue->entries));
    QueueEntry *entry = &queue->entries[at];
    memmove(entry + 1, entry, (queue->count++ - at) * sizeof(*entry));
    *entry = (QueueEntry){.name = xstrdup(name)};
    return entry;
}

bool queue_remove(Queue *queue, const char *name)
{
    QueueEntry *entry = queue_find(queue, name);
    if (!entry)
        return false;
    free(entry->name);
    queue->count--;
    memmove(entry, entry + 1, (size_t)(queue->entries + queue->count - entry) * sizeof(*entry));
    return true;
}

bool queue_put(Queue *queue, const Node *node, const char *lock)
{
    const History *history = &node->history;
    Ticket ticket = streq(node->ticket.lock, lock) ? node->ticket : (Ticket){0};
    Usec passed = streq(history->lock, lock) ? history->health.passed : 0;
    ticket.lock = NULL;
    if (node_is_in_cycle(node) || (ticket.state != RECORD_OK && !passed))
        return queue_remove(queue, node->name);

    QueueEntry *entry = queue_find(queue, node->name);
    entry = entry ? entry : insert(queue, node->name);
    bool changed = !ticket_equal(&entry->ticket, &ticket) || entry->passed != passed;
    if (changed)
        *entry = (QueueEntry){.name = entry->name, .ticket = ticket};
    entry->passed_in = history->health.pool;
    entry->passed = passed;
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

Usec queue_answer_time(const QueueEntry *entry)
{
    return usec_doubled(ANSWER_FIRST, entry->misses, ANSWER_MOST);
}

void queue_pass_over(Queue *queue, const char *name, Usec now)
{
    QueueEntry *silent = queue_find(queue, name);
    Usec next_round = 0;
    Usec least = usec_doubled(PASSED_OVER_FIRST, silent->misses, PASSED_OVER_MOST);
    silent->misses += silent->misses < 16;
    FOR_EACH (entry, queue->entries, queue->count)
        next_round += entry->misses > 0 ? queue_answer_time(entry) : 0;
    silent->passed_over_until = now + usec_max(least, next_round * TIME_PER_TIME_IN_VAIN);
}
