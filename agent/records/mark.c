#include "records/mark.h"

#include "base/text.h"

static const char *const CORDONS[] = {"none", "ours", "theirs"};

Mark mark_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text);
    const char *cordon_name = record_string(&reader, "cordon");
    int cordon = cordon_name ? text_index(CORDONS, ARRAY_SIZE(CORDONS), cordon_name) : CORDON_NONE;
    Mark mark = {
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
    };
    record_require(&reader, mark.phase == PHASE_DRAINING || mark.phase == PHASE_REBOOTING);
    record_require(&reader, cordon >= 0 && mark.boot_id.text[0] && mark.cycle && mark.since);
    if (reader.state != RECORD_OK)
        mark_clear(&mark);
    mark.state = reader.state;
    return mark;
}

char *mark_encode(const Mark *mark)
{
    CLEANUP(cJSON_Delete) cJSON *record = record_new();
    record_add_string(record, "phase", phase_name(mark->phase));
    record_add_string(record, "bootID", mark->boot_id.text);
    record_add_string(record, "nodeUID", mark->node_uid.text);
    record_add_time(record, "cycle", mark->cycle);
    record_add_time(record, "since", mark->since);
    record_add_time(record, "expires", mark->expires);
    record_add_string(record, "cordon", CORDONS[mark->cordon]);
    record_add_time(record, "cordonedAt", mark->cordoned_at);
    record_add_count(record, "cordons", mark->cordons);
    record_add_count(record, "requests", mark->requests);
    record_add_map(record, "labels", &mark->labels.earlier);
    record_add_map(record, "setLabels", &mark->labels.set);
    record_add_map(record, "annotations", &mark->annotations.earlier);
    record_add_map(record, "setAnnotations", &mark->annotations.set);
    return json_print(record);
}

Mark mark_copy(const Mark *mark)
{
    Mark copy = *mark;
    copy.labels = (Changes){strmap_copy(&mark->labels.set), strmap_copy(&mark->labels.earlier)};
    copy.annotations =
        (Changes){strmap_copy(&mark->annotations.set), strmap_copy(&mark->annotations.earlier)};
    return copy;
}

void mark_clear(Mark *mark)
{
    strmap_clear(&mark->labels.set);
    strmap_clear(&mark->labels.earlier);
    strmap_clear(&mark->annotations.set);
    strmap_clear(&mark->annotations.earlier);
    *mark = (Mark){0};
}
