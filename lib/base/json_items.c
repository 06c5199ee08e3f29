#include "base/json_items.h"

#include <ctype.h>

/* Whether the container that opens now is the next one on the path, and whether the path ends there. */
static bool follows_path(const JsonItems *items, bool *ret_last)
{
    *ret_last = false;
    if (items->depth == 0)
        return true;
    const char *name = items->path;
    for (int i = 1; i < items->depth && *name; i++) {
        name += strcspn(name, ".");
        name += *name == '.';
    }
    size_t length = strcspn(name, ".");
    *ret_last = !name[length];
    return length > 0 && length == items->key_end - items->key_start &&
           memcmp(name, items->envelope.data + items->key_start, length) == 0;
}

static int end_item(JsonItems *items, bool at_comma, Error *err)
{
    if (items->item.length == 0 && !at_comma && !items->after_comma)
        return 0;
    items->after_comma = at_comma;
    CLEANUP(cJSON_Delete) cJSON *item = NULL;
    if (json_parse(buffer_text(&items->item), items->item.length, &item, err) < 0)
        return error_wrap(err, "an item of %s", items->path);
    items->item.length = 0;
    return items->on_item(item, items->userdata, err);
}

static void follow_structure(JsonItems *items, char byte)
{
    if (items->in_string) {
        items->in_string = items->escaped || byte != '"';
        items->escaped = !items->escaped && byte == '\\';
        if (!items->in_array)
            items->key_end = items->envelope.length - 1;
    } else if (byte == '"') {
        items->in_string = true;
        if (!items->in_array)
            items->key_start = items->key_end = items->envelope.length;
    } else if (byte == '{' || byte == '[') {
        bool last;
        if (!items->in_array && items->depth == items->depth_on_path && follows_path(items, &last) &&
            byte == (last ? '[' : '{')) {
            items->depth_on_path++;
            items->in_array = last;
        }
        items->depth++;
    } else if ((byte == '}' || byte == ']') && items->depth > 0) {
        items->depth_on_path -= items->depth == items->depth_on_path;
        items->depth--;
    }
}

static int feed_byte(JsonItems *items, char byte, Error *err)
{
    if (items->in_array && !items->in_string && items->depth == items->depth_on_path) {
        if (byte == ',')
            return end_item(items, true, err);
        if (items->item.length == 0 && isspace((unsigned char)byte))
            return 0;
        if (byte == ']' || byte == '}') {
            if (end_item(items, false, err) < 0)
                return err->code;
            items->in_array = false;
        }
    }
    Buffer *text = items->in_array ? &items->item : &items->envelope;
    if (text->length == items->size_max)
        return error_set(err, -E2BIG, "%s %s is larger than %zu bytes",
                         items->in_array ? "an item of" : "the text around", items->path, items->size_max);
    buffer_add(text, &byte, 1);
    follow_structure(items, byte);
    return 0;
}

int json_items_feed(JsonItems *items, const char *bytes, size_t length, Error *err)
{
    for (size_t i = 0; i < length; i++)
        if (feed_byte(items, bytes[i], err) < 0)
            return err->code;
    return 0;
}

int json_items_finish(JsonItems *items, cJSON **ret, Error *err)
{
    CLEANUP(cJSON_Delete) cJSON *root = NULL;
    if (json_parse(buffer_text(&items->envelope), items->envelope.length, &root, err) < 0)
        return err->code;
    /* A key that is spelled with escapes kept its items. */
    cJSON *array = json_at(root, items->path);
    for (; cJSON_IsArray(array) && array->child; cJSON_DeleteItemFromArray(array, 0))
        if (items->on_item(array->child, items->userdata, err) < 0)
            return err->code;
    *ret = TAKE(root);
    return 0;
}

void json_items_clear(JsonItems *items)
{
    buffer_clear(&items->envelope);
    buffer_clear(&items->item);
}
