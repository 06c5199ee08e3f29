#include "checks/package_list.h"

#include "base/text.h"
#include "checks/kernel_packages.h"

#define FIRST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define PUNCTUATION "+-./:@^~"

/* No program can take it for an option, and no shell for a command. */
static bool is_plain(const char *word)
{
    return strspn(word, FIRST_CHARACTERS) > 0 && !word[strspn(word, FIRST_CHARACTERS PUNCTUATION)];
}

int package_list_parse(const char *text, Sighting *seen, Error *err)
{
    for (size_t length; *text; text += length + (text[length] == '|')) {
        length = strcspn(text, "|");
        CLEANUP(free) char *line = xstrndup(text, length);
        CLEANUP(free) char *name = xstrndup(line, strcspn(line, "="));
        const char *version = after_prefix(line + strlen(name), "=");
        if (length > PACKAGE_LINE_LENGTH_MAX)
            return error_set(err, -EBADMSG,
                             "the check has printed a line of more than %d bytes: \"%.60s...\"",
                             PACKAGE_LINE_LENGTH_MAX, line);
        if (!version || !is_plain(name) || !is_plain(version))
            return error_set(err, -EBADMSG,
                             "the check has printed \"%.80s\", which is not name=version, each of letters, "
                             "digits and _" PUNCTUATION,
                             line);
        strlist_add(&seen->packages, line);
        add_kernel_of_package(name, version, &seen->kernels);
    }
    return 0;
}
