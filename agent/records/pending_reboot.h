/* The taint and annotation that a waiting agent has put on its Node, so that they can be taken off under
 * other flags. */
#pragma once

#include "records/record.h"

typedef struct PendingReboot {
    RecordState state;
    char *lock;     /* The name of the lock that the agent waits for, or NULL. */
    char *taint;    /* The key of a PreferNoSchedule taint, or NULL. */
    bool annotated; /* With kured's reboot-in-progress annotation. */
} PendingReboot;

/* Never fails: `state` tells. `text` is NULL for an absent record. */
PendingReboot pending_reboot_decode(const char *text);
char *pending_reboot_encode(const PendingReboot *pending);
PendingReboot pending_reboot_copy(const PendingReboot *pending);
void pending_reboot_clear(PendingReboot *pending);
