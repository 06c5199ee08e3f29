#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>

const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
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

size_t utf8_char_length(const char *text)
{
    static const uint32_t SMALLEST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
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
    return point < SMALLEST[length] || point > 0x10ffff || surrogate ? 0 : length;
}

void text_vformat(char *line, size_t size, const char *format, va_list args)
{
    char raw[TEXT_SIZE_MAX + 1];
    ASSERT(size >= sizeof("...") && size <= TEXT_SIZE_MAX);
    vsnprintf(raw, size + 1, format, args);

    size_t length = strlen(raw);
    bool cut = length >= size;
    size_t end = cut ? size - sizeof("...") : length;
    size_t at = 0;
    while (at < end) {
        unsigned char byte = raw[at];
        size_t step = byte < 0x80 ? 1 : utf8_char_length(raw + at);
        if (at + step > end)
            break;
        if (step == 0)
            raw[at] = '?';
        else if (byte < ' ' || byte == 0x7f)
            raw[at] = ' ';
        at += step ? step : 1;
    }
    memcpy(line, raw, at);
    memcpy(line + at, cut ? "..." : "", cut ? sizeof("...") : 1);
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
