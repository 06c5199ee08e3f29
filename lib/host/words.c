#include "host/words.h"

#include "base/text.h"

#define BLANKS " \t\r\n"

static int read_word(const char **cursor, Buffer *word, Error *err)
{
    char quote = '\0';
    const char *at = *cursor;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == quote) {
            quote = '\0';
        } else if (!quote && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else {
            if (*at == '\\' && quote != '\'' && !*++at)
                return error_set(err, -EINVAL, "the command ends in a backslash");
            buffer_add(word, at, 1);
        }
    }
    if (quote)
        return error_set(err, -EINVAL, "the command has a %c that is never closed", quote);
    *cursor = at;
    return 0;
}

int words_split(const char *text, StrList *ret, Error *err)
{
    CLEAR(strlist_clear) StrList words = {0};
    while (*(text += strspn(text, BLANKS))) {
        if (*text == '#') {
            text += strcspn(text, "\n");
            continue;
        }
        CLEAR(buffer_clear) Buffer word = {0};
        if (read_word(&text, &word, err) < 0)
            return err->code;
        if (words.count == WORDS_MAX)
            return error_set(err, -E2BIG, "the command has more than %d words", WORDS_MAX);
        strlist_add(&words, buffer_text(&word));
    }
    *ret = words;
    words = (StrList){0};
    return 0;
}
