/* cJSON without its traps: bounded parsing, case-sensitive look-ups and exact integers. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/collections.h"
#include "base/usec.h"

/* A parsed value costs about 100 bytes, so these bound a document's memory whatever its text. */
#define JSON_VALUES_MAX 100000
#define JSON_DEPTH_MAX 128

DEFINE_CLEANUP(cJSON, cJSON_Delete)

/* Parses exactly one value. The caller owns *ret. Fails with -EBADMSG or -E2BIG. */
[[nodiscard]] int json_parse(const char *text, size_t length, cJSON **ret, Error *err);
/* The same, but numbers become raw items that keep their digits, so that printing changes nothing.
 * json_int reads them. */
[[nodiscard]] int json_parse_exact(const char *text, cJSON **ret, Error *err);

/* One key, which may hold dots. NULL if `object` is no object or lacks it. */
cJSON *json_member(const cJSON *object, const char *key);
/* These follow a dotted path such as "metadata.name". A missing or mistyped value gives NULL, false or
 * the fallback. */
cJSON *json_at(const cJSON *root, const char *path);
const char *json_string(const cJSON *root, const char *path);
const char *json_string_or(const cJSON *root, const char *path, const char *fallback);
bool json_is_true(const cJSON *root, const char *path);
int64_t json_int(const cJSON *root, const char *path, int64_t fallback);
/* 0 unless `value` is a string with a time. */
Usec json_time(const cJSON *value);
/* The members that are strings or null. */
StrMap json_strmap(const cJSON *object);

cJSON *json_new_object(void);
/* The object under `key`, which is added if it is missing. */
cJSON *json_ensure_object(cJSON *parent, const char *key);
cJSON *json_add_array(cJSON *parent, const char *key);
/* Adds an empty object to an array and returns it. */
cJSON *json_append_object(cJSON *array);
/* NULL adds null. */
void json_add_string(cJSON *object, const char *key, const char *value);
void json_add_int(cJSON *object, const char *key, int64_t value);
void json_add_bool(cJSON *object, const char *key, bool value);
void json_add_strmap(cJSON *object, const StrMap *map);
/* Compact text, which the caller frees. Control and direction characters are escaped, so it is safe to show.
 */
char *json_print(const cJSON *value);
