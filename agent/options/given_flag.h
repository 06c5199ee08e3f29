/* The text that one flag ends up with, and where it comes from. */
#pragma once

#include "base/collections.h"

typedef enum Source {
    SOURCE_DEFAULT,
    SOURCE_IMPLIED, /* By another flag. */
    SOURCE_ARGUMENT,
    SOURCE_VARIABLE,
    SOURCE_COUNT,
} Source;

typedef struct GivenFlag {
    StrList values;
    Source source; /* Of the last value. */
    bool hidden;   /* The agent has not published it, and the value is its type's stand-in. */
} GivenFlag;
