/* Words that are quoted again split into the same words. */
#include "fuzz.h"

#include "base/words.h"

static void fuzz(char *text)
{
    Error err;
    CLEAR(strlist_clear) StrList words = {0};
    if (words_split(text, &words, &err) < 0)
        return;
    CLEAR(buffer_clear) Buffer quoted = {0};
    FOR_EACH (word, words.items, words.count) {
        buffer_add_text(&quoted, " ''");
        for (const char *at = *word; *at; at++)
            buffer_add(&quoted, (char[]){'\\', *at}, 2);
    }
    CLEAR(strlist_clear) StrList again = {0};
    ASSERT(words_split(buffer_text(&quoted), &again, &err) == 0 && again.count == words.count);
    for (size_t i = 0; i < words.count; i++)
        ASSERT(streq(again.items[i], words.items[i]));
}
