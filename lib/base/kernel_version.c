#include "base/kernel_version.h"

#include <ctype.h>

#include "base/text.h"

/* A run of digits or of letters. Its length is 0 at the end of the release. */
typedef struct Segment {
    const char *text;
    size_t length;
    bool is_number;
} Segment;

/* Numbers come without their leading zeros. */
static Segment take_segment(const char **cursor)
{
    const char *at = *cursor;
    while (*at && !isalnum((unsigned char)*at))
        at++;
    while (at[0] == '0' && isdigit((unsigned char)at[1]))
        at++;
    Segment segment = {.text = at, .is_number = isdigit((unsigned char)*at)};
    while (segment.is_number ? isdigit((unsigned char)*at) : isalpha((unsigned char)*at))
        at++;
    segment.length = (size_t)(at - segment.text);
    *cursor = at;
    return segment;
}

static bool segment_is(Segment segment, const char *word)
{
    return segment.length == strlen(word) && memcmp(segment.text, word, segment.length) == 0;
}

/* The words of a release ("el", "uek", "debug", "cloud"), and its last field if that is a name. There digits
 * count too: a Raspberry Pi has "v7" and "v8" side by side. */
static char *flavour_of(const char *release)
{
    CLEAR(buffer_clear) Buffer flavour = {0};
    const char *cursor = release, *last_field = strrchr(release, '-');
    for (Segment segment; (segment = take_segment(&cursor)).length > 0;)
        /* Debian's releases and backports gain and lose these two within one flavour. */
        if (!segment.is_number && !segment_is(segment, "deb") && !segment_is(segment, "bpo"))
            buffer_printf(&flavour, "%.*s ", (int)segment.length, segment.text);
    if (last_field && isalpha((unsigned char)last_field[1]))
        buffer_add_text(&flavour, last_field);
    return buffer_take(&flavour);
}

bool kernel_version_same_flavour(const char *a, const char *b)
{
    CLEANUP(free) char *first = flavour_of(a);
    CLEANUP(free) char *second = flavour_of(b);
    return streq(first, second);
}

/* As in rpm, a number is newer than a word: 427.2.1.el9 follows 427.el9. */
int kernel_version_compare(const char *a, const char *b)
{
    for (;;) {
        Segment first = take_segment(&a), second = take_segment(&b);
        if (first.is_number != second.is_number)
            return first.is_number ? 1 : -1;
        if (first.length == 0 && second.length == 0)
            return 0;
        if (!first.is_number)
            continue;
        if (first.length != second.length)
            return first.length > second.length ? 1 : -1;
        int order = memcmp(first.text, second.text, first.length);
        if (order != 0)
            return order;
    }
}

bool kernel_version_is_behind(const char *release, const char *wanted)
{
    return release[0] && wanted[0] && kernel_version_same_flavour(release, wanted) &&
           kernel_version_compare(release, wanted) < 0;
}

bool kernel_version_is_valid(const char *version)
{
    size_t major = strspn(version, "0123456789"), length = 0;
    while (isalnum((unsigned char)version[length]) || (version[length] && strchr(".-+_~", version[length])))
        length++;
    return major > 0 && version[major] == '.' && isdigit((unsigned char)version[major + 1]) &&
           !version[length] && length < 64;
}

#define NUMBERS "0123456789.-"

/* Ubuntu's notices give the package's version, which is 6.8.0-45.45 for 6.8.0-45-generic. */
static bool is_package_of(const char *version, const char *release)
{
    size_t length = strspn(release, NUMBERS);
    return length > 0 && release[length - 1] == '-' && strncmp(version, release, length - 1) == 0 &&
           memchr(release, '-', length - 1) && version[length - 1] == '.';
}

bool kernel_version_names(const char *version, const char *release)
{
    const char *rest = version[0] ? after_prefix(release, version) : NULL;
    if (!rest || !rest[0])
        return rest || is_package_of(version, release);
    /* What is left out is all of the flavour, or the architecture that rpm puts after a dot. */
    return !isalnum((unsigned char)rest[0]) && isalpha((unsigned char)rest[1]) &&
           (rest[0] == '.' || kernel_version_same_flavour(version, ""));
}

bool kernel_version_is_below(const char *release, const char *version)
{
    if (!release[0] || kernel_version_same_flavour(release, version))
        return kernel_version_is_behind(release, version);
    CLEANUP(free) char *running = xstrndup(release, strspn(release, NUMBERS));
    CLEANUP(free) char *wanted = xstrndup(version, strspn(version, NUMBERS));
    return kernel_version_compare(running, wanted) < 0 && !is_package_of(version, release);
}

bool kernel_version_may_become(const char *release, const char *version)
{
    CLEANUP(free) char *running = flavour_of(release);
    CLEANUP(free) char *wanted = flavour_of(version);
    return after_prefix(running, wanted) && kernel_version_is_below(release, version);
}
