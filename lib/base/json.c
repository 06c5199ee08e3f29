#include "base/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

static int check_size(const char *text, size_t length, Error *err)
{
    size_t values = 0;
    int depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < length; i++) {
        char byte = text[i];
        if (in_string) {
            i += byte == '\\';
            in_string = byte != '"';
        } else if (byte == '"') {
            in_string = true;
        } else if (byte == ']' || byte == '}') {
            depth--;
        } else if (byte == '[' || byte == '{' || byte == ',') {
            if (byte != ',' && ++depth > JSON_DEPTH_MAX)
                return error_set(err, -E2BIG, "JSON is nested deeper than %d levels", JSON_DEPTH_MAX);
            if (++values > JSON_VALUES_MAX)
                return error_set(err, -E2BIG, "JSON has more than %d values", JSON_VALUES_MAX);
        }
    }
    return 0;
}

int json_parse(const char *text, size_t length, cJSON **ret, Error *err)
{
    if (check_size(text, length, err) < 0)
        return -E2BIG;

    const char *end = text;
    CLEANUP(cJSON_Delete)
    cJSON *root = memchr(text, '\0', length) ? NULL : cJSON_ParseWithLengthOpts(text, length, &end, false);
    while (root && end < text + length && strchr(" \t\r\n", *end))
        end++;
    if (!root || end != text + length)
        return error_set(err, -EBADMSG, "not valid JSON at byte %td", end - text);
    *ret = TAKE(root);
    return 0;
}

/* Moves past the next number that stands outside a string, and returns a copy of it. */
static char *next_number(const char **cursor)
{
    const char *at = *cursor;
    for (bool in_string = false; *at && (in_string || !strchr("-0123456789", *at)); at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (*at == '\\' && at[1])
            at++;
    }
    size_t length = strspn(at, "+-.0123456789eE");
    *cursor = at + length;
    return xstrndup(at, length);
}

/* The tree holds the numbers in the order of the text. */
static void restore_digits(cJSON *item, const char **cursor)
{
    if (cJSON_IsNumber(item)) {
        item->type = cJSON_Raw;
        item->valuestring = next_number(cursor);
    }
    for (cJSON *child = item->child; child; child = child->next)
        restore_digits(child, cursor);
}

int json_parse_exact(const char *text, cJSON **ret, Error *err)
{
    int r = json_parse(text, strlen(text), ret, err);
    if (r >= 0)
        restore_digits(*ret, &text);
    return r;
}

cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

cJSON *json_at(const cJSON *root, const char *path)
{
    for (;;) {
        size_t length = strcspn(path, ".");
        cJSON *child = root && cJSON_IsObject(root) ? root->child : NULL;
        while (child && (strncmp(child->string, path, length) != 0 || child->string[length]))
            child = child->next;
        if (!path[length])
            return child;
        root = child;
        path += length + 1;
    }
}

const char *json_string(const cJSON *root, const char *path)
{
    return cJSON_GetStringValue(json_at(root, path));
}

const char *json_string_or(const cJSON *root, const char *path, const char *fallback)
{
    const char *value = json_string(root, path);
    return value ? value : fallback;
}

bool json_is_true(const cJSON *root, const char *path)
{
    return cJSON_IsTrue(json_at(root, path));
}

int64_t json_int(const cJSON *root, const char *path, int64_t fallback)
{
    const cJSON *item = json_at(root, path);
    if (cJSON_IsNumber(item))
        return item->valuedouble > -9e15 && item->valuedouble < 9e15 ? (int64_t)item->valuedouble : fallback;
    if (!cJSON_IsRaw(item))
        return fallback;
    char *end;
    errno = 0;
    int64_t value = strtoll(item->valuestring, &end, 10);
    return errno || *end ? fallback : value;
}

Usec json_time(const cJSON *value)
{
    Error ignored;
    Usec time;
    return cJSON_IsString(value) && time_parse(value->valuestring, &time, &ignored) >= 0 ? time : 0;
}

StrMap json_strmap(const cJSON *object)
{
    StrMap map = {0};
    if (!cJSON_IsObject(object) || !object->child)
        return map;
    /* strmap_set would make this quadratic, and look-ups find the first of two equal keys anyway. */
    map.pairs = xcalloc((size_t)cJSON_GetArraySize(object), sizeof(*map.pairs));
    for (const cJSON *item = object->child; item; item = item->next)
        if (cJSON_IsString(item) || cJSON_IsNull(item))
            map.pairs[map.count++] = (StrPair){xstrdup(item->string), xstrdup(cJSON_GetStringValue(item))};
    return map;
}

cJSON *json_new_object(void)
{
    return must(cJSON_CreateObject());
}

cJSON *json_ensure_object(cJSON *parent, const char *key)
{
    cJSON *object = json_member(parent, key);
    return object ? object : must(cJSON_AddObjectToObject(parent, key));
}

cJSON *json_add_array(cJSON *parent, const char *key)
{
    return must(cJSON_AddArrayToObject(parent, key));
}

cJSON *json_append_object(cJSON *array)
{
    cJSON *object = json_new_object();
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_add_string(cJSON *object, const char *key, const char *value)
{
    must(value ? cJSON_AddStringToObject(object, key, value) : cJSON_AddNullToObject(object, key));
}

void json_add_int(cJSON *object, const char *key, int64_t value)
{
    /* As a double it could print with an exponent, which Go does not read into an integer. */
    char digits[24];
    snprintf(digits, sizeof(digits), "%" PRId64, value);
    must(cJSON_AddRawToObject(object, key, digits));
}

void json_add_bool(cJSON *object, const char *key, bool value)
{
    must(cJSON_AddBoolToObject(object, key, value));
}

void json_add_strmap(cJSON *object, const StrMap *map)
{
    FOR_EACH (pair, map->pairs, map->count)
        json_add_string(object, pair->key, pair->value);
}

char *json_print(const cJSON *value)
{
    /* cJSON escapes only C0. Compact text has the other controls nowhere but in strings. */
    CLEANUP(free) char *plain = must(cJSON_PrintUnformatted(value));
    Buffer text = {0};
    const char *copied = plain;
    for (const char *at = plain; *at;) {
        char escape[TEXT_ESCAPE_SIZE];
        size_t length = text_escape_control(at, escape);
        if (length > 0) {
            buffer_add(&text, copied, (size_t)(at - copied));
            buffer_add_text(&text, escape);
            copied = at + length;
        }
        at += length > 0 ? length : 1;
    }
    if (!text.data)
        return TAKE(plain);
    buffer_add_text(&text, copied);
    return buffer_take(&text);
}
