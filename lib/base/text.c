#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>

const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *after_last_slash(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

int text_index(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (streq(names[i], name))
            return (int)i;
    return -1;
}

/* Gives the length of the valid character at `text`, or 0. */
static size_t utf8_decode(const char *text, uint32_t *ret_point)
{
    static const uint32_t SMALLEST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *ret_point = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < SMALLEST[length] || point > 0x10ffff || surrogate)
        return 0;
    *ret_point = point;
    return length;
}

uint64_t text_hash(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash;
}

size_t utf8_char_length(const char *text)
{
    uint32_t ignored;
    return utf8_decode(text, &ignored);
}

/* Whether a terminal or a viewer would act on the character. Joiners are not among these, since Persian and
 * emoji need them. */
static bool is_control(uint32_t point)
{
    static const struct {
        uint32_t first, last;
    } RANGES[] = {
        {0x0000, 0x001f}, /* C0 */
        {0x007f, 0x009f}, /* DEL and C1 */
        {0x061c, 0x061c}, /* The Arabic letter mark */
        {0x200e, 0x200f}, /* Direction marks */
        {0x2028, 0x202e}, /* Line and paragraph separators, embeddings and overrides */
        {0x2066, 0x206f}, /* Isolates, and deprecated controls of mirroring and shaping */
    };
    for (size_t i = 0; i < ARRAY_SIZE(RANGES) && point >= RANGES[i].first; i++)
        if (point <= RANGES[i].last)
            return true;
    return false;
}

size_t text_escape_control(const char *text, char escape[TEXT_ESCAPE_SIZE])
{
    uint32_t point;
    size_t length = utf8_decode(text, &point);
    if (length == 0 || !is_control(point))
        return 0;
    snprintf(escape, TEXT_ESCAPE_SIZE, "\\u%04x", (uint16_t)point);
    return length;
}

/* What stands for one character in a line. It is never shorter than the character. */
typedef struct Shown {
    char text[TEXT_ESCAPE_SIZE];
    size_t source_length;
} Shown;

static Shown show_character(const char *text)
{
    Shown shown = {.source_length = utf8_char_length(text)};
    if (shown.source_length == 0)
        return (Shown){"?", 1};
    if (*text == '\t' || *text == '\n' || *text == '\r')
        return (Shown){" ", 1};
    if (!text_escape_control(text, shown.text))
        memcpy(shown.text, text, shown.source_length);
    return shown;
}

void text_vformat(char *line, size_t size, const char *format, va_list args)
{
    /* One byte more than fits, so that text which is too long is seen to be. */
    char raw[TEXT_SIZE_MAX + 1];
    ASSERT(size >= sizeof("...") && size <= TEXT_SIZE_MAX);
    vsnprintf(raw, size + 1, format, args);

    /* Most lines are printable ASCII, and every step of the cycle writes several. */
    size_t length = 0;
    while (length + sizeof("...") < size && raw[length] >= ' ' && raw[length] <= '~')
        length++;
    memcpy(line, raw, length);

    size_t cut_at = length;
    for (const char *at = raw + length; *at;) {
        Shown shown = show_character(at);
        size_t added = strlen(shown.text);
        if (length + added >= size) {
            memcpy(line + cut_at, "...", sizeof("..."));
            return;
        }
        memcpy(line + length, shown.text, added);
        length += added;
        at += shown.source_length;
        if (length + sizeof("...") <= size)
            cut_at = length;
    }
    line[length] = '\0';
}

void text_format(char *line, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(line, size, format, args);
    va_end(args);
}

void buffer_add(Buffer *buffer, const char *bytes, size_t length)
{
    size_t needed = buffer->length + length + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = needed + needed / 2;
        buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
    }
    if (length > 0)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_add_text(Buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    buffer_add(buffer, must(length < 0 ? NULL : text), (size_t)length);
    free(text);
}

const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(Buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xstrdup("");
    *buffer = (Buffer){0};
    return text;
}

void buffer_clear(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}
