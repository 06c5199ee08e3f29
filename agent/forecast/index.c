#include "forecast/index.h"

#include "base/array.h"
#include "base/text.h"

uint64_t index_key(const char *namespace, const char *kind, const char *name)
{
    return text_hash(text_hash(text_hash(TEXT_HASH_START, namespace), kind), name);
}

void index_add(Index *index, uint64_t key, size_t number)
{
    ARRAY_APPEND(index->entries, index->count, (IndexEntry){key, number});
}

static int compare_entries(const void *first, const void *second)
{
    const IndexEntry *a = first, *b = second;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : (a->number > b->number) - (a->number < b->number);
}

void index_sort(Index *index)
{
    if (index->count == 0)
        return;
    qsort(index->entries, index->count, sizeof(*index->entries), compare_entries);
    size_t kept = 1;
    FOR_EACH (entry, index->entries, index->count)
        if (compare_entries(entry, &index->entries[kept - 1]) != 0)
            index->entries[kept++] = *entry;
    index->count = kept;
}

Index index_find(const Index *index, uint64_t key)
{
    size_t first = ARRAY_POSITION(index->entries, index->count, (&(IndexEntry){key, 0}), compare_entries);
    size_t count =
        ARRAY_POSITION(index->entries, index->count, (&(IndexEntry){key, SIZE_MAX}), compare_entries) - first;
    return (Index){count > 0 ? index->entries + first : NULL, count};
}

void index_clear(Index *index)
{
    free(index->entries);
}
