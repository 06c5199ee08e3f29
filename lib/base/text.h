/* Comparing, bounding and building strings. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

/* NULL equals only NULL. */
static inline bool streq(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool is_empty(const char *text)
{
    return !text || !*text;
}

/* What follows `prefix` in `text`, or NULL. */
const char *after_prefix(const char *text, const char *prefix);
/* What follows the last slash, or all of `path`. */
const char *after_last_slash(const char *path);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
/* The index of `name` in `names`, or -1. */
int text_index(const char *const *names, size_t count, const char *name);
/* FNV-1a, going on from `hash`, which starts as TEXT_HASH_START. The same in every process and release. */
uint64_t text_hash(uint64_t hash, const char *text);
#define TEXT_HASH_START 0xcbf29ce484222325U
/* The length of the valid UTF-8 character at `text`, or 0. */
size_t utf8_char_length(const char *text);

#define TEXT_ESCAPE_SIZE sizeof("\\u0000")

/* If `text` starts with a control, direction or line-separator character, writes its JSON escape and gives
 * its length in `text`. Otherwise 0. */
size_t text_escape_control(const char *text, char escape[TEXT_ESCAPE_SIZE]);

#define TEXT_SIZE_MAX 4096

/* Writes one line of valid UTF-8, fit for a terminal, a log or an Event. Tabs and line breaks become spaces,
 * other controls are escaped as above, broken bytes become '?', and what does not fit ends in "...".
 * Backslashes stay, so formatting the result again changes nothing. An argument may be `line` itself. */
PRINTF(3) void text_format(char *line, size_t size, const char *format, ...);
__attribute__((format(printf, 3, 0))) void text_vformat(char *line, size_t size, const char *format,
                                                        va_list args);
#define TEXT_FORMAT(array, ...) text_format((array), sizeof(array), __VA_ARGS__)
#define TEXT_COPY(array, text) text_format((array), sizeof(array), "%s", (text))
/* Adds an item to a comma-separated line. */
#define TEXT_LIST_ADD(array, item) TEXT_FORMAT((array), "%s%s%s", (array), (array)[0] ? ", " : "", (item))

/* A growing run of bytes, always followed by a NUL. Starts zeroed. */
typedef struct Buffer {
    char *data;
    size_t length, capacity;
} Buffer;

void buffer_add(Buffer *buffer, const char *bytes, size_t length);
void buffer_add_text(Buffer *buffer, const char *text);
PRINTF(2) void buffer_printf(Buffer *buffer, const char *format, ...);
/* Never NULL. */
const char *buffer_text(const Buffer *buffer);
/* The caller owns the result; the buffer is empty again. */
char *buffer_take(Buffer *buffer);
void buffer_clear(Buffer *buffer);
