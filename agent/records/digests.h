/* Sets of short hashes, which stand for names that a record has no room for. */
#pragma once

#include "records/record.h"

/* Never 0. The same in every process and version. */
typedef uint32_t Digest;

/* Of these parts, in this order. */
#define DIGEST_OF(...) digest_of((const char *const[]){__VA_ARGS__, NULL})
Digest digest_of(const char *const *parts);

/* Starts zeroed. */
typedef struct Digests {
    Digest *items; /* Sorted. */
    size_t count;
    bool incomplete; /* Some had no room. */
} Digests;

/* These add it if there are fewer than `most`. The second does so even if it is there already. */
void digests_add(Digests *digests, Digest digest, size_t most);
void digests_add_again(Digests *digests, Digest digest, size_t most);
void digests_merge(Digests *digests, const Digests *from, size_t most);
size_t digests_count(const Digests *digests, Digest digest);
Digests digests_copy(const Digests *digests);
void digests_clear(Digests *digests);

static inline bool digests_have(const Digests *digests, Digest digest)
{
    return digests_count(digests, digest) > 0;
}

/* Stored as one string: five characters for each, and a "+" if some had no room. */
Digests record_digests(RecordReader *reader, const char *key);
void record_add_digests(cJSON *record, const char *key, const Digests *digests);
