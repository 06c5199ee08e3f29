/* From keys to numbers, so that matching many things against many others takes no product of their counts. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

typedef struct IndexEntry {
    uint64_t key;
    size_t number;
} IndexEntry;

/* Starts zeroed. Add all, sort, and then find. */
typedef struct Index {
    IndexEntry *entries;
    size_t count;
} Index;

/* A hash, so whoever finds a number has to check that it is a right one. */
uint64_t index_key(const char *namespace, const char *kind, const char *name);
void index_add(Index *index, uint64_t key, size_t number);
/* Also drops repeated entries. */
void index_sort(Index *index);
/* The entries of `key`, which it borrows. */
Index index_find(const Index *index, uint64_t key);
void index_clear(Index *index);
