/* Cuts a stream of JSON into objects as it arrives, so that memory is bounded by the largest object and
 * not by the reply. No I/O. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* Starts zeroed but for the first five. */
typedef struct Splitter {
    /* The reply is one object, and the array at one of these dotted paths holds the others. The paths are
     * equally deep, and NULL ends them. Without any, the reply is objects one after another. */
    const char *const *arrays;
    size_t object_size_max;
    /* False ends the stream. */
    bool (*on_object)(const cJSON *object, void *userdata);
    void *userdata;
    /* An array under this key, anywhere in an object, arrives empty and costs no parsing. Optional. */
    const char *ignored_array;

    Buffer object, envelope;
    size_t object_size; /* With what was ignored. */
    int depth, ignored_depth;
    bool in_string, escaped, in_items, in_object;
} Splitter;

[[nodiscard]] int splitter_feed(Splitter *splitter, const char *bytes, size_t length, Error *err);
/* After splitter_feed has failed: the first few KiB of the object at fault, so that it can be named. NULL
 * if there is none. The caller owns it. */
cJSON *splitter_failed_object(const Splitter *splitter);
/* At the end of a list, what stood around its items. Fails if it was cut short or had none. */
[[nodiscard]] int splitter_finish(Splitter *splitter, cJSON **ret_envelope, Error *err);
/* Makes it ready for another stream. */
void splitter_clear(Splitter *splitter);
