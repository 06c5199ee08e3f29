#include "records/steering.h"

#include "base/text.h"
#include "records/keys.h"

#define UNTIL "until="
#define URGENT_UNTIL "urgent-until="

#define BLANKS " \t\r\n"
#define QUOTED_MAX 80

/* Each list has blanks around its words. */
#define NO " false no off 0 "
#define YES " true yes on 1 "
/* A request's value is its reason, so these would otherwise ask for a reboot. */
#define NO_TO_A_REQUEST NO "n f not none never null disabled cancel cancelled canceled "

static const Steering UNSET = {.until = NEVER, .reason = ""};

static bool is_among(const char *words, const char *text, size_t length)
{
    CLEANUP(free) char *copy = xstrndup(text, length);
    const char *word = text_trim(copy);
    CLEANUP(free) char *spaced = xasprintf(" %s ", word);
    return !strchr(word, ' ') && strcasestr(words, spaced);
}

static bool reason_is_among(const char *words, Steering steering)
{
    return is_among(words, steering.reason, (size_t)steering.reason_length);
}

/* Whatever it says. */
static Steering split_value(const char *value)
{
    Steering steering = {.set = true, .until = NEVER, .reason = value};
    CLEANUP(free) char *copy = xstrdup(value);
    size_t length = strlen(copy);
    while (length > 0 && strchr(BLANKS, copy[length - 1]))
        copy[--length] = '\0';

    const char *space = strrchr(copy, ' '), *last = space ? space + 1 : copy;
    const char *urgent = after_prefix(last, URGENT_UNTIL), *end = urgent ? urgent : after_prefix(last, UNTIL);
    Error ignored;
    if (end && time_parse(end, &steering.until, &ignored) >= 0) {
        steering.urgent = urgent;
        steering.reason_length = space ? (int)(space - copy) : 0;
    } else {
        steering.end_is_unreadable = strcasestr(copy, UNTIL);
        steering.reason_length = streq(copy, "true") ? 0 : (int)length;
    }
    return steering;
}

Steering steering_parse(const char *value, Usec now)
{
    if (!value || is_among(NO, value, strlen(value)))
        return UNSET;
    Steering steering = split_value(value);
    return now < steering.until ? steering : UNSET;
}

static bool stops_reboots(const char *key)
{
    return streq(key, KEY_HOLD) || streq(key, KEY_PAUSED);
}

static bool takes_any_reason(const char *key)
{
    return streq(key, KEY_REQUESTED) || streq(key, KEY_MAINTENANCE);
}

static bool says_no(const char *key, const char *value)
{
    return value && reason_is_among(takes_any_reason(key) ? NO_TO_A_REQUEST : NO, split_value(value));
}

/* Why a value of a key that permits something is not understood, or NULL. */
static const char *find_fault(const char *key, const char *value)
{
    if (!value || says_no(key, value))
        return NULL;
    Steering steering = split_value(value);
    if (steering.end_is_unreadable)
        return "does not end in " UNTIL " and a time like 2026-03-01T12:00:00Z";
    bool is_yes = steering.reason_length > 0 ? reason_is_among(YES, steering) : value[strspn(value, BLANKS)];
    if ((streq(key, KEY_EXCUSED) || streq(key, KEY_MAINTENANCE)) && steering.until != NEVER)
        return "has an end, which this key does not take";
    return is_yes || takes_any_reason(key) ? NULL : "is not a clear yes, such as true";
}

Steering steering_read(const StrMap *labels, const StrMap *annotations, const char *key, Usec now)
{
    const char *const values[] = {strmap_get(annotations, key), strmap_get(labels, key)};
    if (!stops_reboots(key))
        FOR_EACH (value, values, ARRAY_SIZE(values))
            if (says_no(key, *value) || find_fault(key, *value))
                return UNSET;

    Steering annotation = steering_parse(values[0], now), label = steering_parse(values[1], now);
    /* A label has no end. Beside one, only an approval takes the annotation's. */
    if (values[0] && streq(key, KEY_APPROVED))
        return annotation;
    if (label.set && !annotation.urgent)
        annotation.until = NEVER;
    return annotation.set ? annotation : label;
}

bool steering_is_withdrawn(const StrMap *labels, const StrMap *annotations, const char *key)
{
    const char *annotation = strmap_get(annotations, key), *label = strmap_get(labels, key);
    return (!annotation || says_no(key, annotation)) && (!label || says_no(key, label));
}

bool steering_describe_doubt(const StrMap *labels, const StrMap *annotations, const char *key, char *line,
                             size_t size)
{
    const char *annotation = strmap_get(annotations, key), *label = strmap_get(labels, key);
    const char *const values[] = {annotation, label};
    FOR_EACH (value, values, ARRAY_SIZE(values))
        if (find_fault(key, *value)) {
            text_format(line, size, "%s does not count, because \"%.*s\" %s", key, QUOTED_MAX, *value,
                        find_fault(key, *value));
            return true;
        }
    bool ends_early = streq(key, KEY_APPROVED) && annotation && split_value(annotation).until != NEVER;
    if (!annotation || !label || (says_no(key, annotation) == says_no(key, label) && !ends_early))
        return false;
    text_format(line, size,
                "the stricter %s counts, because the label \"%.*s\" and the annotation \"%.*s\" disagree",
                key, QUOTED_MAX, label, QUOTED_MAX, annotation);
    return true;
}

const char *steering_longest(const StrMap *labels, const StrMap *annotations, const char *key)
{
    const char *annotation = strmap_get(annotations, key), *label = strmap_get(labels, key);
    Steering first = steering_parse(annotation, 0);
    if (steering_parse(label, 0).set && !(first.set && first.until == NEVER))
        return label;
    return first.set ? annotation : NULL;
}

char *steering_encode(const char *reason, Usec until, bool urgent)
{
    if (until == NEVER)
        return xstrdup(reason ? reason : "true");
    return xasprintf("%s%s%s%s", reason ? reason : "", reason ? " " : "", urgent ? URGENT_UNTIL : UNTIL,
                     time_text_seconds(until).text);
}

SteeringText steering_text(const char *state, Steering steering)
{
    SteeringText out;
    bool ends = steering.until != NEVER;
    TEXT_FORMAT(out.text, "%s%s%s%s%s%.*s", state, steering.urgent ? " urgently" : "",
                ends                         ? " until "
                : steering.end_is_unreadable ? " for good, since its end cannot be read"
                                             : "",
                ends ? time_text_seconds(steering.until).text : "", steering.reason_length ? ": " : "",
                STEERING_REASON(steering));
    return out;
}
