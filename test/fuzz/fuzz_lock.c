/* The lock's text, then the DaemonSet's other records, a line each. A write keeps every holder. */
#include "fuzz.h"

#include "records/lock.h"

#define ANNOTATION "lock"

static Lock decode_lines(char *text)
{
    static const char *const KEYS[] = {ANNOTATION, KEY_FAILED_NODES, KEY_COORDINATOR, KEY_STALLED,
                                       KEY_PAUSED};
    CLEANUP(cJSON_Delete) cJSON *object = json_new_object();
    cJSON *metadata = json_ensure_object(object, "metadata");
    json_add_string(metadata, "resourceVersion", "1");
    for (size_t i = 0; text && i < ARRAY_SIZE(KEYS); i++)
        json_add_string(json_ensure_object(metadata, "annotations"), KEYS[i], strsep(&text, "\n"));
    Error err;
    Lock lock;
    ASSERT(lock_decode(object, ANNOTATION, &lock, &err) == 0);
    return lock;
}

static void assert_write_keeps_slots(const Lock *lock, int concurrency)
{
    Error err;
    CLEANUP(free) char *text = lock_encode(lock, ANNOTATION, concurrency);
    CLEANUP(cJSON_Delete) cJSON *patch = NULL;
    CLEAR(lock_clear) Lock again = {0};
    ASSERT(json_parse(text, strlen(text), &patch, &err) == 0 &&
           lock_decode(patch, ANNOTATION, &again, &err) == 0);
    ASSERT(!again.unreadable && again.count == lock->count);
    for (size_t i = 0; i < lock->count; i++) {
        const Slot *before = &lock->slots[i], *after = &again.slots[i];
        ASSERT(streq(after->node, before->node) && slot_expiry(after) == slot_expiry(before));
        ASSERT(after->created == before->created && after->rota == before->rota &&
               after->phase == before->phase);
    }
}

static void fuzz(char *text)
{
    CLEAR(lock_clear) Lock lock = decode_lines(text);
    CLEAR(lock_clear) Lock copy = lock_copy(&lock);
    copy.slots_edited = true;
    for (int concurrency = 1; !copy.unreadable && concurrency <= 2; concurrency++)
        assert_write_keeps_slots(&copy, concurrency);
}
