/* The pending update: what a node's last check has found to install. */
#pragma once

#include "records/record.h"

/* The first digits of the SHA-256 of the sorted lines. */
#define UPDATE_DIGEST_LENGTH 12
#define UPDATE_DIGEST_FORM "like 3f9a0c71d2be, as \"rota status\" shows it"

typedef struct PendingUpdate {
    RecordState state;
    char *lock;
    Usec checked; /* When the last check ended, well or not. */

    Id digest; /* Empty if there is nothing to install. */
    int count;
    char packages[360]; /* The first lines, joined by spaces. */
    Id kernel;          /* That it brings, if that is newer than the one that runs. */
    Usec since;         /* The node has had something to install ever since. */
    bool taken; /* A cycle has committed to what was found, so only the next check tells what is left. */

    char problem[300]; /* Why the last check has failed. The rest is then from an earlier one. */
    Usec failing_since;
} PendingUpdate;

/* Never fails: `state` tells. `text` is NULL for an absent record. */
PendingUpdate pending_update_decode(const char *text);
char *pending_update_encode(const PendingUpdate *update);
PendingUpdate pending_update_copy(const PendingUpdate *update);
void pending_update_clear(PendingUpdate *update);

static inline bool pending_update_is_ready(const PendingUpdate *update)
{
    return update->digest.text[0] && !update->problem[0];
}

/* Whether its count says anything. A count of 0 must never stand for "unknown". */
static inline bool pending_update_is_known(const PendingUpdate *update)
{
    return update->count > 0 || (update->checked && !update->taken && !update->problem[0]);
}

/* Counts `lines`, and keeps as many as fit. */
void pending_update_set_packages(PendingUpdate *update, const StrList *lines);
/* The packages that it has kept. The caller owns the list. */
StrList pending_update_packages(const PendingUpdate *update);
/* As in "update 3f9a0c71d2be: a=1, b=2 and 5 more", with as many as fit. */
void pending_update_describe(const PendingUpdate *update, char *line, size_t size);

bool update_digest_is_valid(const char *digest);
