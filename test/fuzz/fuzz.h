/* A target defines fuzz(), and asserts what must hold for any input. */
#pragma once

#include <stdint.h>

#include "base/collections.h"
#include "base/error.h"
#include "base/text.h"

/* `text` is the input up to its first NUL, and may be changed. */
static void fuzz(char *text);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    CLEANUP(free) char *text = xstrndup(length > 0 ? (const char *)bytes : "", length);
    fuzz(text);
    return 0;
}

static inline StrList fuzz_lines(char *text)
{
    StrList lines = {0};
    for (char *line; (line = strsep(&text, "\n"));)
        strlist_add(&lines, line);
    return lines;
}

/* Whether `text` is fit for a log: one line of valid UTF-8. */
static inline bool is_clean_line(const char *text)
{
    for (; *text; text += utf8_char_length(text))
        if (utf8_char_length(text) == 0 || (unsigned char)*text < ' ')
            return false;
    return true;
}
