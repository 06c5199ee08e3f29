/* Reads a JSON reply that holds one long array, in the memory of one item. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* `item` lives only during the call. A failure ends the reading. */
typedef int JsonItemFn(const cJSON *item, void *userdata, Error *err);

/* Set the first four fields and zero the others. */
typedef struct JsonItems {
    const char *path; /* Of the array, dotted: "data.result". */
    size_t size_max;  /* Of an item, and of all that is around the array. */
    JsonItemFn *on_item;
    void *userdata;

    Buffer envelope, item;
    size_t key_start, key_end; /* The envelope's last string. */
    int depth, depth_on_path;
    bool in_string, escaped, in_array, after_comma;
} JsonItems;

[[nodiscard]] int json_items_feed(JsonItems *items, const char *bytes, size_t length, Error *err);
/* Gives the document without the array's items. The caller owns *ret. Fails if the text was cut short. */
[[nodiscard]] int json_items_finish(JsonItems *items, cJSON **ret, Error *err);
void json_items_clear(JsonItems *items);
