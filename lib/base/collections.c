#include "base/collections.h"

#include "base/array.h"
#include "base/text.h"

void strlist_add(StrList *list, const char *text)
{
    list->items = xreallocarray(list->items, list->count + 2, sizeof(*list->items));
    list->items[list->count++] = xstrdup(text);
    list->items[list->count] = NULL;
}

bool strlist_has(const StrList *list, const char *text)
{
    return text_index((const char *const *)list->items, list->count, text) >= 0;
}

StrList strlist_copy(const StrList *list)
{
    StrList copy = {0};
    FOR_EACH (item, list->items, list->count)
        strlist_add(&copy, *item);
    return copy;
}

void strlist_clear(StrList *list)
{
    FOR_EACH (item, list->items, list->count)
        free(*item);
    free(list->items);
    *list = (StrList){0};
}

static StrPair *find(const StrMap *map, const char *key)
{
    FOR_EACH (pair, map->pairs, map->count)
        if (streq(pair->key, key))
            return pair;
    return NULL;
}

void strmap_set(StrMap *map, const char *key, const char *value)
{
    StrPair *pair = find(map, key);
    if (pair)
        str_replace(&pair->value, value);
    else
        ARRAY_APPEND(map->pairs, map->count, (StrPair){xstrdup(key), xstrdup(value)});
}

void strmap_merge(StrMap *map, const StrMap *from)
{
    FOR_EACH (pair, from->pairs, from->count)
        strmap_set(map, pair->key, pair->value);
}

void strmap_remove(StrMap *map, const char *key)
{
    StrPair *pair = find(map, key);
    if (!pair)
        return;
    free(pair->key);
    free(pair->value);
    ARRAY_REMOVE(map->pairs, map->count, pair);
}

bool strmap_has(const StrMap *map, const char *key)
{
    return find(map, key);
}

const char *strmap_get(const StrMap *map, const char *key)
{
    const StrPair *pair = find(map, key);
    return pair ? pair->value : NULL;
}

StrMap strmap_copy(const StrMap *map)
{
    if (map->count == 0)
        return (StrMap){0};
    StrMap copy = {.pairs = xcalloc(map->count, sizeof(*copy.pairs))};
    FOR_EACH (pair, map->pairs, map->count)
        copy.pairs[copy.count++] = (StrPair){xstrdup(pair->key), xstrdup(pair->value)};
    return copy;
}

void strmap_clear(StrMap *map)
{
    FOR_EACH (pair, map->pairs, map->count) {
        free(pair->key);
        free(pair->value);
    }
    free(map->pairs);
    *map = (StrMap){0};
}
