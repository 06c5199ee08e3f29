/* History: what a Node remembers of its finished cycles. */
#pragma once

#include "records/record.h"

typedef struct History {
    RecordState state;
    Usec last_reboot;
    int consecutive_reboots; /* That left the sentinel standing. */
    int failed_cycles;
    Usec next_try;
    char last_rollback[400];
    Usec cycle;    /* The last one that ended. */
    Usec restored; /* When it did, unless it was rolled back. */
    bool hook_due; /* The post-reboot hook has yet to pass. */
} History;

/* Never fails: `state` tells. `text` is NULL for an absent history. */
History history_decode(const char *text);
char *history_encode(const History *history);
