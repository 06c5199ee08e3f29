#include "base/words.h"

#include <ctype.h>

#include "base/text.h"

#define BLANKS " \t\r\n"
#define OPERATORS "|&;<>()`"

/* At a character that is neither quoted nor escaped. */
static bool needs_shell(const char *at)
{
    return strchr(OPERATORS, *at) ||
           (*at == '$' && (isalpha((unsigned char)at[1]) || at[1] == '_' || at[1] == '{'));
}

static int read_word(const char **cursor, Buffer *word, const char **shell_syntax, Error *err)
{
    char quote = '\0';
    const char *at = *cursor;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == quote) {
            quote = '\0';
        } else if (!quote && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else {
            if (!quote && !*shell_syntax && needs_shell(at))
                *shell_syntax = at;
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

/* `*shell_syntax` starts as NULL, and gets the first place that only a shell would understand. */
static int read_words(const char *text, StrList *words, const char **shell_syntax, Error *err)
{
    for (const char *last_end = text; *(text += strspn(text, BLANKS));) {
        if (*text == '#') {
            text += strcspn(text, "\n");
            continue;
        }
        if (!*shell_syntax && words->count > 0)
            *shell_syntax = memchr(last_end, '\n', (size_t)(text - last_end));
        else if (!*shell_syntax && *text == '!')
            *shell_syntax = text;

        CLEAR(buffer_clear) Buffer word = {0};
        if (read_word(&text, &word, shell_syntax, err) < 0)
            return err->code;
        if (words->count == WORDS_MAX)
            return error_set(err, -E2BIG, "the command has more than %d words", WORDS_MAX);
        strlist_add(words, buffer_text(&word));
        last_end = text;
    }
    return 0;
}

int words_split(const char *text, StrList *ret, Error *err)
{
    CLEAR(strlist_clear) StrList words = {0};
    if (read_words(text, &words, &(const char *){NULL}, err) < 0)
        return err->code;
    *ret = words;
    words = (StrList){0};
    return 0;
}

int words_refuse_shell_syntax(const char *text, Error *err)
{
    CLEAR(strlist_clear) StrList words = {0};
    const char *found = NULL;
    if (read_words(text, &words, &found, err) < 0)
        return err->code;
    if (!found)
        return 0;
    if (*found == '\n')
        return error_set(err, -EINVAL, "no shell runs the command, so a line break does not start another");
    return error_set(err, -EINVAL, "no shell runs the command, so its \"%.*s\" would be plain text",
                     found[1] == found[0] ? 2 : 1, found);
}

char *words_quote(const char *text)
{
    Buffer quoted = {0};
    buffer_add_text(&quoted, "'");
    for (; *text; text++)
        buffer_add(&quoted, *text == '\'' ? "'\\''" : text, *text == '\'' ? strlen("'\\''") : 1);
    buffer_add_text(&quoted, "'");
    return buffer_take(&quoted);
}
