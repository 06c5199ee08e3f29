/* Cuts a stream of JSON into objects as it arrives, so that memory is bounded by the largest object and
 * not by the reply. No I/O. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* etcd stores no object over 1.5 MiB, and JSON takes about twice as much. */
#define KUBE_OBJECT_SIZE_MAX ((size_t)4 * 1024 * 1024)

typedef enum SplitMode {
    SPLIT_EVENTS, /* A watch: objects one after another. */
    SPLIT_LIST,   /* One object, whose arrays "items" and "rows" hold the others. */
} SplitMode;

/* Starts zeroed but for the first three. */
typedef struct Splitter {
    SplitMode mode;
    /* False ends the stream. */
    bool (*on_object)(const cJSON *object, void *userdata);
    void *userdata;

    Buffer object, envelope;
    int depth;
    bool in_string, escaped, in_items, in_object;
} Splitter;

[[nodiscard]] int splitter_feed(Splitter *splitter, const char *bytes, size_t length, Error *err);
/* At the end of a list, what stood around its items. Fails if it was cut short or had none. */
[[nodiscard]] int splitter_finish(Splitter *splitter, cJSON **ret_envelope, Error *err);
/* Makes it ready for another stream. */
void splitter_clear(Splitter *splitter);
