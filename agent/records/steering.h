/* The labels and annotations by which an operator steers: a pause, a hold, an approval, a request,
 * maintenance or an excuse.
 *
 * The value is the reason. It may end in "until=TIME", or for a request in "urgent-until=TIME". What is not
 * understood never permits a reboot: it sets a pause or a hold for good, and sets none of the others. */
#pragma once

#include "base/collections.h"
#include "base/usec.h"

typedef struct Steering {
    bool set, urgent;
    bool end_is_unreadable;
    Usec until;         /* Or NEVER. */
    const char *reason; /* It points into the value, and has no end of its own. */
    int reason_length;  /* 0 if none was given. */
} Steering;

#define NO_REASON "no reason was given"

/* For "%.*s". */
#define STEERING_REASON(steering) (steering).reason_length, (steering).reason

/* As a pause or a hold. Not set for NULL, once its time has passed, and for "false" and its like, with which
 * people take one back. */
Steering steering_parse(const char *value, Usec now);
/* What the label and the annotation come to, by the rules of their key. */
Steering steering_read(const StrMap *labels, const StrMap *annotations, const char *key, Usec now);
/* Whether neither is there but to say no. A value that is not understood neither sets a key nor withdraws it.
 */
bool steering_is_withdrawn(const StrMap *labels, const StrMap *annotations, const char *key);
/* For a key that permits something. If they do not count as their writer may think, returns true, and `line`
 * quotes them and says why. */
bool steering_describe_doubt(const StrMap *labels, const StrMap *annotations, const char *key, char *line,
                             size_t size);
/* Of the two, the value that lasts longer, or NULL if neither is set. */
const char *steering_longest(const StrMap *labels, const StrMap *annotations, const char *key);

/* `reason` may be NULL. The caller frees the value. */
char *steering_encode(const char *reason, Usec until, bool urgent);

/* As in "held until TIME: REASON", after the word `state`. */
typedef struct SteeringText {
    char text[640];
} SteeringText;
SteeringText steering_text(const char *state, Steering steering);
