#include "records/health.h"

#include "base/text.h"

static const char *const VERDICTS[] = {NULL, "pending", "passed", "failed", "recovered", "accepted"};

const char *health_verdict_name(HealthVerdict verdict)
{
    return VERDICTS[verdict];
}

HealthVerdict health_verdict_from_name(const char *name)
{
    int verdict = text_index(VERDICTS, ARRAY_SIZE(VERDICTS), name);
    return verdict < 0 ? HEALTH_NONE : (HealthVerdict)verdict;
}

Health health_decode(RecordReader *record)
{
    RecordReader reader = record_part(record, "health");
    Health health = {
        .verdict = health_verdict_from_name(record_string(&reader, "verdict")),
        .cycle = record_time(&reader, "cycle"),
        .since = record_time(&reader, "since"),
        .expires = record_time(&reader, "expires"),
        .needed_since = record_time(&reader, "neededSince"),
        .passed = record_time(&reader, "passed"),
        .pool = record_id(&reader, "pool"),
        .canary = record_flag(&reader, "canary"),
        .kernel_before = record_id(&reader, "kernelBefore"),
        .kernel_after = record_id(&reader, "kernelAfter"),
        .pods = record_map(&reader, "pods"),
    };
    RECORD_TEXT(&reader, "cause", health.cause);
    record_require(record, reader.state == RECORD_OK && (health.verdict != HEALTH_NONE || !reader.root));
    return health;
}

void health_encode(cJSON *record, const Health *health)
{
    if (health->verdict == HEALTH_NONE)
        return;
    cJSON *json = json_ensure_object(record, "health");
    record_add_string(json, "verdict", VERDICTS[health->verdict]);
    record_add_string(json, "cause", health->cause);
    record_add_time(json, "cycle", health->cycle);
    record_add_time(json, "since", health->since);
    record_add_time(json, "expires", health->expires);
    record_add_time(json, "neededSince", health->needed_since);
    record_add_time(json, "passed", health->passed);
    record_add_string(json, "pool", health->pool.text);
    record_add_flag(json, "canary", health->canary);
    record_add_string(json, "kernelBefore", health->kernel_before.text);
    record_add_string(json, "kernelAfter", health->kernel_after.text);
    record_add_map(json, "pods", &health->pods);
}

void health_conclude(Health *health, HealthVerdict verdict)
{
    health->verdict = verdict;
    health->since = health->expires = 0;
    strmap_clear(&health->pods);
}

void health_pass(Health *health, Usec now)
{
    health_conclude(health, HEALTH_PASSED);
    health->passed = now;
}
