#include "records/slot.h"

#include "base/text.h"

#define SLOT_VERSION 1

static void decode_additions(const cJSON *json, Slot *slot)
{
    RecordReader reader = record_open_json(json, SLOT_VERSION);
    slot->phase = phase_from_name(record_string(&reader, "phase"));
    slot->boot_id = record_id(&reader, "bootID");
    slot->node_uid = record_id(&reader, "nodeUID");
    slot->updated = record_time(&reader, "updated");
    slot->pool = record_id(&reader, "pool");
    slot->tier = tier_decode(&reader);
    slot->canary = record_flag(&reader, "canary");
    slot->leaving = record_flag(&reader, "leaving");
    slot->release_delay = record_count(&reader, "releaseDelay");
    slot->zone = xstrdup(record_string(&reader, "zone"));
    slot->new_kernel = record_id(&reader, "kernel");
    slot->update = record_id(&reader, "update");
    slot->daemons = record_map(&reader, "daemons");
    slot->rota = reader.state;
}

bool slot_decode(const cJSON *json, Slot *ret)
{
    RecordReader reader = {.root = json, .state = RECORD_OK};
    const char *node = record_string(&reader, "nodeID");
    /* kured rewrites a missing time as the year 1, which reads as 0 here too. */
    Usec created = record_time(&reader, "created");
    const cJSON *ttl = json_member(json, "TTL");
    int64_t ttl_nanoseconds = ttl && !cJSON_IsNull(ttl) ? json_int(json, "TTL", INT64_MIN) : 0;
    if (!cJSON_IsObject(json) || reader.state != RECORD_OK || ttl_nanoseconds == INT64_MIN ||
        (created && is_empty(node)))
        return false;

    /* Operators write the name alone, and kured always adds its metadata. */
    if (!json_member(json, "created") && cJSON_IsObject(json_member(json, "metadata")) && !is_empty(node))
        created = SLOT_CREATED_UNKNOWN;

    *ret = (Slot){
        .node = xstrdup(node ? node : ""),
        .created = created,
        .ttl = ttl_nanoseconds > 0 ? (ttl_nanoseconds - 1) / 1000 + 1 : 0,
        .unschedulable = json_is_true(json, "metadata.unschedulable"),
        .text = json_print(json),
    };
    const cJSON *additions = json_at(json, "metadata.rota");
    if (additions)
        decode_additions(additions, ret);
    return true;
}

char *slot_encode(const Slot *slot)
{
    if (slot->text)
        return xstrdup(slot->text);

    CLEANUP(cJSON_Delete) cJSON *entry = json_new_object();
    json_add_string(entry, "nodeID", slot->node);
    cJSON *metadata = json_ensure_object(entry, "metadata");
    json_add_bool(metadata, "unschedulable", slot->unschedulable);
    if (slot->rota == RECORD_OK) {
        cJSON *record = record_new(SLOT_VERSION);
        cJSON_AddItemToObject(metadata, "rota", record);
        record_add_string(record, "phase", phase_name(slot->phase));
        record_add_string(record, "bootID", slot->boot_id.text);
        record_add_string(record, "nodeUID", slot->node_uid.text);
        record_add_time(record, "updated", slot->updated);
        record_add_string(record, "pool", slot->pool.text);
        tier_encode(record, slot->tier);
        record_add_flag(record, "canary", slot->canary);
        record_add_flag(record, "leaving", slot->leaving);
        record_add_count(record, "releaseDelay", slot->release_delay);
        record_add_string(record, "zone", slot->zone);
        record_add_string(record, "kernel", slot->new_kernel.text);
        record_add_string(record, "update", slot->update.text);
        record_add_map(record, "daemons", &slot->daemons);
    }
    record_add_time(entry, "created", slot->created);
    json_add_int(entry, "TTL", usec_min(slot->ttl, INT64_MAX / 1000) * 1000);
    return json_print(entry);
}

Slot slot_copy(const Slot *slot)
{
    Slot copy = *slot;
    copy.node = xstrdup(slot->node);
    copy.text = xstrdup(slot->text);
    copy.zone = xstrdup(slot->zone);
    copy.daemons = strmap_copy(&slot->daemons);
    return copy;
}

void slot_clear(Slot *slot)
{
    free(slot->node);
    free(slot->text);
    free(slot->zone);
    strmap_clear(&slot->daemons);
    *slot = (Slot){0};
}
