#include "base/array.h"

#include <string.h>

#include "base/platform.h"

void *array_open_gap(void *items, size_t count, size_t size, size_t index)
{
    ASSERT(index <= count);
    /* The allocator knows the capacity, so an array needs no field for it. */
    if (!items || memory_capacity(items) / size <= count)
        items = xreallocarray(items, count + count / 2 + 1, size);
    char *gap = (char *)items + index * size;
    memmove(gap + size, gap, (count - index) * size);
    return items;
}

void array_close_gap(void *items, size_t count, size_t size, size_t index)
{
    ASSERT(index < count);
    char *gap = (char *)items + index * size;
    memmove(gap, gap + size, (count - index - 1) * size);
}

size_t array_position(const void *items, size_t count, size_t size, const void *key,
                      int (*compare)(const void *key, const void *item))
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(key, (const char *)items + middle * size) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
