#include "options/needs_restarting.h"

#include "base/text.h"

/* Quoting is gone, and so are the blanks that are optional around it. */
static char *without_quotes_and_blanks(const StrList *command)
{
    CLEAR(buffer_clear) Buffer bare = {0};
    FOR_EACH (word, command->items, command->count)
        for (const char *at = *word; *at; at++)
            if (!strchr(" \t\r\n'\"\\", *at))
                buffer_add(&bare, at, 1);
    return buffer_take(&bare);
}

/* Moves the cursor past the first of `choices`, which ends with NULL, that it is at. */
static bool skip(const char **cursor, const char *const *choices)
{
    for (; *choices; choices++)
        if (after_prefix(*cursor, *choices)) {
            *cursor += strlen(*choices);
            return true;
        }
    return false;
}
#define SKIP(cursor, ...) skip((cursor), (const char *const[]){__VA_ARGS__, NULL})

bool is_needs_restarting_command(const StrList *command)
{
    CLEANUP(free) char *bare = without_quotes_and_blanks(command);
    const char *at = bare;
    SKIP(&at, "/usr/bin/", "/bin/");
    SKIP(&at, "sh-c", "bash-c");
    if (!SKIP(&at, "!"))
        return false;
    SKIP(&at, "/usr/bin/", "/bin/");
    if (!SKIP(&at, "needs-restarting--reboothint", "needs-restarting-r"))
        return false;
    while (SKIP(&at, ">/dev/null", "2>/dev/null", "&>/dev/null", "2>&1"))
        continue;
    return is_empty(at);
}
