/* Small collections of strings. They start zeroed, own copies of what they hold, and keep its order. */
#pragma once

#include "base/memory.h"

typedef struct StrList {
    char **items; /* Once there is an item, NULL follows the last, as exec wants. */
    size_t count;
} StrList;

void strlist_add(StrList *list, const char *text);
bool strlist_has(const StrList *list, const char *text);
StrList strlist_copy(const StrList *list);
void strlist_clear(StrList *list);

typedef struct StrPair {
    char *key;
    char *value; /* NULL stands for JSON's null. */
} StrPair;

typedef struct StrMap {
    StrPair *pairs;
    size_t count;
} StrMap;

void strmap_set(StrMap *map, const char *key, const char *value);
/* Sets every pair of `from` in `map`. */
void strmap_merge(StrMap *map, const StrMap *from);
void strmap_remove(StrMap *map, const char *key);
bool strmap_has(const StrMap *map, const char *key);
/* NULL for a missing key too. */
const char *strmap_get(const StrMap *map, const char *key);
StrMap strmap_copy(const StrMap *map);
void strmap_clear(StrMap *map);
