#include "records/cycle_record.h"

#include "base/text.h"
#include "records/update.h"

/* The highest that any purpose is written with. */
#define CYCLE_RECORD_VERSION 4

static const char *const CORDONS[] = {"none", "ours", "theirs"};

CycleRecord cycle_record_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text, CYCLE_RECORD_VERSION);
    const char *cordon_name = record_string(&reader, "cordon");
    int cordon = cordon_name ? text_index(CORDONS, ARRAY_SIZE(CORDONS), cordon_name) : CORDON_NONE;
    Purpose purpose = purpose_decode(&reader);
    CycleRecord record = {
        .lock = xstrdup(record_string(&reader, "lock")),
        .purpose = purpose < PURPOSE_COUNT ? purpose : PURPOSE_REBOOT,
        .phase = phase_from_name(record_string(&reader, "phase")),
        .boot_id = record_id(&reader, "bootID"),
        .node_uid = record_id(&reader, "nodeUID"),
        .cycle = record_time(&reader, "cycle"),
        .since = record_time(&reader, "since"),
        .expires = record_time(&reader, "expires"),
        .cordon = cordon < 0 ? CORDON_NONE : (Cordon)cordon,
        .cordoned_at = record_time(&reader, "cordonedAt"),
        .cordons = record_count(&reader, "cordons"),
        .requests = record_count(&reader, "requests"),
        .labels = {record_map(&reader, "setLabels"), record_map(&reader, "labels")},
        .annotations = {record_map(&reader, "setAnnotations"), record_map(&reader, "annotations")},
        .spares = record_flag(&reader, "spares"),
        .spared_until = record_time(&reader, "sparedUntil"),
        .pool = record_id(&reader, "pool"),
        .canary = record_flag(&reader, "canary"),
        .approval = {record_count(&reader, "approval"), record_time(&reader, "approvalMade")},
        .request = {record_count(&reader, "request"), record_time(&reader, "requestMade")},
        .has_verify_hook = record_flag(&reader, "verifyHook"),
        .has_post_reboot_hook = record_flag(&reader, "postRebootHook"),
        .update = record_id(&reader, "update"),
        .install_began = record_time(&reader, "installBegan"),
        .installed = record_time(&reader, "installed"),
        .needed_since = record_time(&reader, "neededSince"),
        .kernel = record_id(&reader, "kernel"),
        .expected_kernel = record_id(&reader, "expectedKernel"),
        .baseline = baseline_decode(&reader),
    };
    RECORD_TEXT(&reader, "why", record.why);
    record_require(&reader, purpose < PURPOSE_COUNT);
    record_require(&reader, record.phase == PHASE_DRAINING || cycle_record_is_committed(&record));
    record_require(&reader, (purpose == PURPOSE_UPDATE) == update_digest_is_valid(record.update.text));
    record_require(&reader, cordon >= 0 && record.boot_id.text[0] && record.cycle && record.since);
    if (reader.state != RECORD_OK)
        cycle_record_clear(&record);
    record.state = reader.state;
    return record;
}

char *cycle_record_encode(const CycleRecord *record)
{
    CLEANUP(cJSON_Delete) cJSON *json = record_new(STORED_PURPOSES[record->purpose].record_version);
    purpose_encode(json, record->purpose);
    record_add_string(json, "phase", phase_name(record->phase));
    record_add_string(json, "bootID", record->boot_id.text);
    record_add_string(json, "nodeUID", record->node_uid.text);
    record_add_time(json, "cycle", record->cycle);
    record_add_time(json, "since", record->since);
    record_add_time(json, "expires", record->expires);
    record_add_string(json, "cordon", CORDONS[record->cordon]);
    record_add_time(json, "cordonedAt", record->cordoned_at);
    record_add_count(json, "cordons", record->cordons);
    record_add_count(json, "requests", record->requests);
    record_add_map(json, "labels", &record->labels.earlier);
    record_add_map(json, "setLabels", &record->labels.set);
    record_add_map(json, "annotations", &record->annotations.earlier);
    record_add_map(json, "setAnnotations", &record->annotations.set);
    record_add_string(json, "lock", record->lock);
    record_add_string(json, "pool", record->pool.text);
    record_add_flag(json, "canary", record->canary);
    record_add_string(json, "update", record->update.text);
    record_add_time(json, "installBegan", record->install_began);
    record_add_time(json, "installed", record->installed);
    record_add_time(json, "neededSince", record->needed_since);
    record_add_string(json, "kernel", record->kernel.text);
    record_add_string(json, "expectedKernel", record->expected_kernel.text);
    baseline_encode(json, &record->baseline);
    record_add_string(json, "why", record->why);
    record_add_flag(json, "spares", record->spares);
    record_add_time(json, "sparedUntil", record->spared_until);
    record_add_count(json, "approval", record->approval.digest);
    record_add_time(json, "approvalMade", record->approval.made);
    record_add_count(json, "request", record->request.digest);
    record_add_time(json, "requestMade", record->request.made);
    record_add_flag(json, "verifyHook", record->has_verify_hook);
    record_add_flag(json, "postRebootHook", record->has_post_reboot_hook);
    return json_print(json);
}

CycleRecord cycle_record_copy(const CycleRecord *record)
{
    CycleRecord copy = *record;
    copy.lock = xstrdup(record->lock);
    copy.labels = (Changes){strmap_copy(&record->labels.set), strmap_copy(&record->labels.earlier)};
    copy.annotations =
        (Changes){strmap_copy(&record->annotations.set), strmap_copy(&record->annotations.earlier)};
    copy.baseline = baseline_copy(&record->baseline);
    return copy;
}

void cycle_record_clear(CycleRecord *record)
{
    free(record->lock);
    strmap_clear(&record->labels.set);
    strmap_clear(&record->labels.earlier);
    strmap_clear(&record->annotations.set);
    strmap_clear(&record->annotations.earlier);
    baseline_clear(&record->baseline);
    *record = (CycleRecord){0};
}
