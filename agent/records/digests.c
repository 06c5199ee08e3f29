#include "records/digests.h"

#include "base/array.h"
#include "base/text.h"

#define TEXT_LENGTH 5
/* With the highest of its 30 bits set, l64a writes five characters. */
#define HIGHEST_BIT ((Digest)1 << 29)

Digest digest_of(const char *const *parts)
{
    uint64_t hash = TEXT_HASH_START;
    for (; *parts; parts++)
        hash = text_hash(text_hash(hash, *parts), "\n");
    return (Digest)((hash ^ hash >> 32) % HIGHEST_BIT) | HIGHEST_BIT;
}

static int compare(const void *a, const void *b)
{
    return (int)*(const Digest *)a - (int)*(const Digest *)b;
}

size_t digests_count(const Digests *digests, Digest digest)
{
    Digest next = digest + 1;
    return ARRAY_POSITION(digests->items, digests->count, &next, compare) -
           ARRAY_POSITION(digests->items, digests->count, &digest, compare);
}

void digests_add_again(Digests *digests, Digest digest, size_t most)
{
    if (digests->count >= most)
        digests->incomplete = true;
    else
        ARRAY_INSERT(digests->items, digests->count,
                     ARRAY_POSITION(digests->items, digests->count, &digest, compare), digest);
}

void digests_add(Digests *digests, Digest digest, size_t most)
{
    if (!digests_have(digests, digest))
        digests_add_again(digests, digest, most);
}

void digests_merge(Digests *digests, const Digests *from, size_t most)
{
    FOR_EACH (digest, from->items, from->count)
        digests_add(digests, *digest, most);
    digests->incomplete |= from->incomplete;
}

Digests digests_copy(const Digests *digests)
{
    Digests copy = {.incomplete = digests->incomplete};
    FOR_EACH (digest, digests->items, digests->count)
        ARRAY_APPEND(copy.items, copy.count, *digest);
    return copy;
}

void digests_clear(Digests *digests)
{
    free(digests->items);
    *digests = (Digests){0};
}

Digests record_digests(RecordReader *reader, const char *key)
{
    Digests digests = {0};
    const char *text = record_string(reader, key);
    for (; !is_empty(text) && strnlen(text, TEXT_LENGTH) == TEXT_LENGTH; text += TEXT_LENGTH) {
        CLEANUP(free) char *word = xstrndup(text, TEXT_LENGTH);
        Digest digest = (Digest)a64l(word);
        record_require(reader, digest & HIGHEST_BIT);
        digests_add_again(&digests, digest, SIZE_MAX);
    }
    digests.incomplete = streq(text, "+");
    record_require(reader, is_empty(text) || digests.incomplete);
    return digests;
}

void record_add_digests(cJSON *record, const char *key, const Digests *digests)
{
    CLEAR(buffer_clear) Buffer text = {0};
    FOR_EACH (digest, digests->items, digests->count)
        buffer_add_text(&text, l64a(*digest));
    buffer_add_text(&text, digests->incomplete ? "+" : "");
    record_add_string(record, key, buffer_text(&text));
}
