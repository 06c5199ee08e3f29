#include "records/lock.h"

#include "base/array.h"
#include "base/text.h"
#include "records/digests.h"

#define STALLED_VERSION 1

char *lock_name_new(const char *namespace, const char *daemonset, const char *annotation)
{
    return xasprintf("%s/%s/%s", namespace, daemonset, annotation);
}

size_t lock_name_daemonset_length(const char *name)
{
    const char *first = name ? strchr(name, '/') : NULL, *second = first ? strchr(first + 1, '/') : NULL;
    return second && first > name && second > first + 1 ? (size_t)(second - name) : 0;
}

static void clear_slots(Lock *lock)
{
    FOR_EACH (slot, lock->slots, lock->count)
        slot_clear(slot);
    free(TAKE(lock->slots));
    lock->count = 0;
}

static bool decode_slot(const cJSON *json, Lock *lock)
{
    Slot slot;
    if (lock->count >= LOCK_SLOTS_MAX || !slot_decode(json, &slot))
        return false;
    ARRAY_APPEND(lock->slots, lock->count, slot);
    return true;
}

static bool decode_slots(const char *text, Lock *lock)
{
    CLEANUP(cJSON_Delete) cJSON *root = NULL;
    Error ignored;
    if (strlen(text) > LOCK_SIZE_MAX || json_parse_exact(text, &root, &ignored) < 0)
        return false;

    const cJSON *list = json_member(root, "locks"), *item;
    lock->max_owners = (int)usec_min(usec_max(json_int(root, "maxOwners", 1), 1), LOCK_SLOTS_MAX);
    if (!list)
        return decode_slot(root, lock);
    /* kured leaves null or an empty list behind. */
    if (json_member(root, "nodeID") || !(cJSON_IsArray(list) || cJSON_IsNull(list)))
        return false;
    cJSON_ArrayForEach (item, list)
        if (!decode_slot(item, lock))
            return false;
    return true;
}

int lock_decode(const cJSON *json, const char *annotation, Lock *ret, Error *err)
{
    Lock lock = {.version = id_from(json_string(json, "metadata.resourceVersion"))};
    if (!lock.version.text[0])
        return error_set(err, -EBADMSG, "the reply is no DaemonSet: it lacks a resourceVersion");
    CLEAR(strmap_clear) StrMap labels = json_strmap(json_at(json, "metadata.labels"));
    CLEAR(strmap_clear) StrMap annotations = json_strmap(json_at(json, "metadata.annotations"));

    const char *text = strmap_get(&annotations, annotation);
    lock.unreadable = text && !decode_slots(text, &lock);
    if (lock.unreadable)
        clear_slots(&lock);
    lock.paused = xstrdup(steering_longest(&labels, &annotations, KEY_PAUSED));

    lock.agent_count =
        (int)usec_min(usec_max(json_int(json, "status.desiredNumberScheduled", 0), 0), INT32_MAX);

    for (VersionKind kind = 0; kind < VERSION_KIND_COUNT; kind++) {
        lock.held[kind] = xstrdup(strmap_get(&annotations, VERSIONINGS[kind].held_key));
        lock.approved[kind] = xstrdup(strmap_get(&annotations, VERSIONINGS[kind].approved_key));
    }
    lock.failed = failures_decode(strmap_get(&annotations, KEY_FAILED_NODES));

    lock.coordinator =
        coordinator_decode(strmap_get(&annotations, KEY_COORDINATOR), strmap_get(&labels, KEY_CALL));
    /* It only saves repeated warnings, so what cannot be read counts as absent. */
    CLEAR(record_close)
    RecordReader stalled = record_open(strmap_get(&annotations, KEY_STALLED), STALLED_VERSION);
    lock.stalled = record_map(&stalled, "slots");

    *ret = lock;
    return 0;
}

static char *encode_slots(const Lock *lock, int concurrency)
{
    if (lock->count == 0)
        return NULL;
    if (lock->count == 1 && concurrency == 1)
        return slot_encode(&lock->slots[0]);

    Buffer text = {0};
    buffer_printf(&text, "{\"maxOwners\":%d,\"locks\":[", concurrency);
    FOR_EACH (slot, lock->slots, lock->count) {
        CLEANUP(free) char *entry = slot_encode(slot);
        buffer_printf(&text, "%s%s", slot == lock->slots ? "" : ",", entry);
    }
    buffer_add_text(&text, "]}");
    return buffer_take(&text);
}

/* Takes `record`. One that holds only its version removes the annotation. */
static void add_record(cJSON *annotations, const char *key, cJSON *record)
{
    CLEANUP(free) char *text = cJSON_GetArraySize(record) > 1 ? json_print(record) : NULL;
    json_add_string(annotations, key, text);
    cJSON_Delete(record);
}

char *lock_encode(const Lock *lock, const char *annotation, int concurrency)
{
    ASSERT(lock->version.text[0] && !(lock->unreadable && lock->slots_edited));
    CLEANUP(cJSON_Delete) cJSON *patch = json_new_object();
    cJSON *metadata = json_ensure_object(patch, "metadata");
    json_add_string(metadata, "resourceVersion", lock->version.text);
    cJSON *annotations = json_ensure_object(metadata, "annotations");

    if (lock->slots_edited) {
        CLEANUP(free) char *text = encode_slots(lock, concurrency);
        json_add_string(annotations, annotation, text);
    }
    if (record_is_usable(lock->failed.state))
        add_record(annotations, KEY_FAILED_NODES, failures_encode(&lock->failed));

    for (VersionKind kind = 0; lock->lists_edited && kind < VERSION_KIND_COUNT; kind++) {
        json_add_string(annotations, VERSIONINGS[kind].held_key, lock->held[kind]);
        json_add_string(annotations, VERSIONINGS[kind].approved_key, lock->approved[kind]);
    }
    if (lock->coordinator_edited) {
        const char *label = lock->coordinator.label.text;
        add_record(annotations, KEY_COORDINATOR, coordinator_encode(&lock->coordinator));
        json_add_string(json_ensure_object(metadata, "labels"), KEY_CALL, label[0] ? label : NULL);
    }

    CLEAR(strmap_clear) StrMap current = {0};
    FOR_EACH (slot, lock->slots, lock->count) {
        TimeText key = time_text(slot->created);
        if (strmap_has(&lock->stalled, key.text))
            strmap_set(&current, key.text, strmap_get(&lock->stalled, key.text));
    }
    cJSON *stalled = record_new(STALLED_VERSION);
    record_add_map(stalled, "slots", &current);
    add_record(annotations, KEY_STALLED, stalled);
    return json_print(patch);
}

Lock lock_copy(const Lock *lock)
{
    Lock copy = *lock;
    copy.slots = NULL;
    copy.count = 0;
    FOR_EACH (slot, lock->slots, lock->count)
        ARRAY_APPEND(copy.slots, copy.count, slot_copy(slot));
    copy.slots_edited = copy.coordinator_edited = copy.lists_edited = false;
    for (VersionKind kind = 0; kind < VERSION_KIND_COUNT; kind++) {
        copy.held[kind] = xstrdup(lock->held[kind]);
        copy.approved[kind] = xstrdup(lock->approved[kind]);
    }
    copy.paused = xstrdup(lock->paused);
    copy.failed = failures_copy(&lock->failed);
    copy.stalled = strmap_copy(&lock->stalled);
    return copy;
}

void lock_clear(Lock *lock)
{
    clear_slots(lock);
    free(lock->paused);
    for (VersionKind kind = 0; kind < VERSION_KIND_COUNT; kind++) {
        free(lock->held[kind]);
        free(lock->approved[kind]);
    }
    failures_clear(&lock->failed);
    strmap_clear(&lock->stalled);
    *lock = (Lock){0};
}

bool lock_is_uninstalling(const Lock *lock)
{
    return streq(lock->paused, PAUSED_TO_UNINSTALL);
}

bool lock_halts(const Lock *lock, int max_failed_nodes)
{
    return !record_is_usable(lock->failed.state) || lock->failed.halted_at ||
           lock->failed.count > (size_t)max_failed_nodes;
}

bool lock_hold(Lock *lock, VersionKind kind, const char *version, const char *reason)
{
    CLEAR(version_list_clear) VersionList held = version_list_parse(kind, lock->held[kind], 0);
    const ListedVersion *hold = version_list_find(&held, version);
    /* A list that is too long stops every node as it is. */
    if (!VERSIONINGS[kind].is_valid(version) || (hold && hold->steering.until == NEVER) ||
        (held.fault[0] && !held.text))
        return false;
    version_list_add(&lock->held[kind], version, reason);
    lock->lists_edited = true;
    return true;
}

int lock_lists_digest(const Lock *lock)
{
    Digest all = 0;
    for (VersionKind kind = 0; kind < VERSION_KIND_COUNT; kind++)
        if (lock->held[kind] || lock->approved[kind])
            all += DIGEST_OF(lock->held[kind] ? lock->held[kind] : "", "\n\n",
                             lock->approved[kind] ? lock->approved[kind] : "");
    return all ? (int)(all % INT32_MAX) + 1 : 0;
}

Coordinator *lock_edit_coordinator(Lock *lock)
{
    lock->coordinator_edited = true;
    return &lock->coordinator;
}

bool lock_has_holders(const Lock *lock)
{
    FOR_EACH (slot, lock->slots, lock->count)
        if (!slot_is_manual(slot))
            return true;
    return false;
}

Slot *lock_find(const Lock *lock, const char *node, Usec created)
{
    FOR_EACH (slot, lock->slots, lock->count)
        if (slot->created == created && streq(slot->node, node))
            return slot;
    return NULL;
}

void lock_put(Lock *lock, Slot slot)
{
    Slot *old = lock_find(lock, slot.node, slot.created);
    if (old) {
        slot_clear(old);
        *old = slot;
    } else {
        ARRAY_APPEND(lock->slots, lock->count, slot);
    }
    lock->slots_edited = true;
}

void lock_remove(Lock *lock, const char *node, Usec created)
{
    Slot *slot = lock_find(lock, node, created);
    if (!slot)
        return;
    slot_clear(slot);
    ARRAY_REMOVE(lock->slots, lock->count, slot);
    lock->slots_edited = true;
}
