/* The notice: what a waiting agent has put on its Node, so that it can be taken off under other flags. */
#pragma once

#include "records/record.h"

typedef struct PendingReboot {
    RecordState state;
    char taint[320]; /* The key of a PreferNoSchedule taint, or empty. */
    bool annotated;  /* With kured's reboot-in-progress annotation. */
} PendingReboot;

/* Never fails: `state` tells. `text` is NULL for an absent notice. */
PendingReboot pending_reboot_decode(const char *text);
char *pending_reboot_encode(const PendingReboot *pending);
