#include "records/steering.h"

#include <strings.h>

#include "base/text.h"

#define UNTIL "until="
#define URGENT_UNTIL "urgent-until="

static bool says_no(const char *value)
{
    static const char *const NEGATIVES[] = {"false", "no", "off", "0"};
    FOR_EACH (negative, NEGATIVES, ARRAY_SIZE(NEGATIVES))
        if (strcasecmp(value, *negative) == 0)
            return true;
    return false;
}

Steering steering_parse(const char *value, Usec now)
{
    const Steering unset = {.until = NEVER, .reason = ""};
    if (!value || says_no(value))
        return unset;

    Steering steering = {true, false, NEVER, value, streq(value, "true") ? 0 : (int)strlen(value)};
    const char *space = strrchr(value, ' '), *last = space ? space + 1 : value;
    const char *urgent = after_prefix(last, URGENT_UNTIL), *end = urgent ? urgent : after_prefix(last, UNTIL);
    Error ignored;
    if (end && time_parse(end, &steering.until, &ignored) >= 0) {
        steering.urgent = urgent;
        steering.reason_length = space ? (int)(space - value) : 0;
    }
    return now < steering.until ? steering : unset;
}

Steering steering_read(const StrMap *labels, const StrMap *annotations, const char *key, Usec now)
{
    Steering annotation = steering_parse(strmap_get(annotations, key), now);
    Steering label = steering_parse(strmap_get(labels, key), now);
    if (label.set && !annotation.urgent)
        annotation.until = NEVER;
    return annotation.set ? annotation : label;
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
    TEXT_FORMAT(out.text, "%s%s%s%s%s%.*s", state, steering.urgent ? " urgently" : "", ends ? " until " : "",
                ends ? time_text_seconds(steering.until).text : "", steering.reason_length ? ": " : "",
                STEERING_REASON(steering));
    return out;
}
