/* The labels and annotations by which an operator steers: a pause, a hold, an approval or a request.
 *
 * The value is the reason. It may end in "until=TIME", or for a request in "urgent-until=TIME". An agent that
 * knows neither takes both for a part of the reason, and so errs on the safe side. */
#pragma once

#include "base/collections.h"
#include "base/usec.h"

typedef struct Steering {
    bool set, urgent;
    Usec until;         /* Or NEVER. */
    const char *reason; /* It points into the value, and has no end of its own. */
    int reason_length;  /* 0 if none was given. */
} Steering;

#define NO_REASON "no reason was given"

/* For "%.*s". */
#define STEERING_REASON(steering) (steering).reason_length, (steering).reason

/* Not set for NULL, once its time has passed, and for "false" and its like, with which people take one back.
 */
Steering steering_parse(const char *value, Usec now);
/* The annotation while that is set, and otherwise the label. */
Steering steering_read(const StrMap *labels, const StrMap *annotations, const char *key, Usec now);
/* Of the two, the value that lasts longer, or NULL if neither is set. */
const char *steering_longest(const StrMap *labels, const StrMap *annotations, const char *key);

/* `reason` may be NULL. The caller frees the value. */
char *steering_encode(const char *reason, Usec until, bool urgent);

/* As in "held until TIME: REASON", after the word `state`. */
typedef struct SteeringText {
    char text[640];
} SteeringText;
SteeringText steering_text(const char *state, Steering steering);
