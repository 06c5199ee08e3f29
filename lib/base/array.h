/* Arrays that grow: a pointer and a count, which start zeroed. Adding an item may move the others. */
#pragma once

#include "base/memory.h"

/* These two give the address of the new item. */
#define ARRAY_INSERT(items, count, index, ...)                                \
    ({                                                                        \
        __typeof__(*(items)) added_ = (__VA_ARGS__);                          \
        size_t index_ = (index);                                              \
        (items) = array_open_gap((items), (count)++, sizeof(added_), index_); \
        (items)[index_] = added_;                                             \
        &(items)[index_];                                                     \
    })
#define ARRAY_APPEND(items, count, ...) ARRAY_INSERT(items, count, count, __VA_ARGS__)
/* Takes the item's address, and keeps the order of the rest. */
#define ARRAY_REMOVE(items, count, item)                               \
    ({                                                                 \
        size_t index_ = (size_t)((item) - (items));                    \
        array_close_gap((items), (count)--, sizeof(*(items)), index_); \
    })
/* In a sorted array: how many items come before `key`, and so where it is or belongs. `compare` is as for
 * bsearch. */
#define ARRAY_POSITION(items, count, key, compare) \
    array_position((items), (count), sizeof(*(items)), (key), (compare))

__attribute__((returns_nonnull)) void *array_open_gap(void *items, size_t count, size_t size, size_t index);
void array_close_gap(void *items, size_t count, size_t size, size_t index);
size_t array_position(const void *items, size_t count, size_t size, const void *key,
                      int (*compare)(const void *key, const void *item));
