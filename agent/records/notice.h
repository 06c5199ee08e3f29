/* The notice: what a waiting agent has put on its Node, so that it can be taken off under other flags. */
#pragma once

#include "records/record.h"

typedef struct Notice {
    RecordState state;
    char taint[320]; /* The key of a PreferNoSchedule taint, or empty. */
    bool annotated;  /* With kured's reboot-in-progress annotation. */
} Notice;

/* Never fails: `state` tells. `text` is NULL for an absent notice. */
Notice notice_decode(const char *text);
char *notice_encode(const Notice *notice);
