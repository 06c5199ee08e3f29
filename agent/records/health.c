#include "records/health.h"

#include "base/kernel_version.h"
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
        .expected_kernel = record_id(&reader, "expectedKernel"),
        .update = record_id(&reader, "update"),
        .untested = record_flag(&reader, "untested"),
        .vouches_until = record_time(&reader, "vouchesUntil"),
        .baseline = baseline_decode(&reader),
        .boot_id = record_id(&reader, "bootID"),
        .timeout = record_count(&reader, "timeout"),
        .crashes = record_count(&reader, "crashes"),
        .last_crash = record_time(&reader, "lastCrash"),
        .probation_ends = record_time(&reader, "probationEnds"),
        .doubted = record_time(&reader, "doubted"),
        .carried = record_time(&reader, "carried"),
        .blamed = record_digests(&reader, "blamed"),
        .recovers_at = record_time(&reader, "recoversAt"),
        .unpatched = record_flag(&reader, "unpatched"),
        .tainted = record_flag(&reader, "tainted"),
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
    record_add_string(json, "expectedKernel", health->expected_kernel.text);
    record_add_string(json, "update", health->update.text);
    record_add_flag(json, "untested", health->untested);
    record_add_time(json, "vouchesUntil", health->vouches_until);
    baseline_encode(json, &health->baseline);
    record_add_string(json, "bootID", health->boot_id.text);
    record_add_count(json, "timeout", health->timeout);
    record_add_count(json, "crashes", health->crashes);
    record_add_time(json, "lastCrash", health->last_crash);
    record_add_time(json, "probationEnds", health->probation_ends);
    record_add_time(json, "doubted", health->doubted);
    record_add_time(json, "carried", health->carried);
    record_add_digests(json, "blamed", &health->blamed);
    record_add_time(json, "recoversAt", health->recovers_at);
    record_add_flag(json, "unpatched", health->unpatched);
    record_add_flag(json, "tainted", health->tainted);
}

Health health_copy(const Health *health)
{
    Health copy = *health;
    copy.baseline = baseline_copy(&health->baseline);
    copy.blamed = digests_copy(&health->blamed);
    return copy;
}

void health_clear(Health *health)
{
    baseline_clear(&health->baseline);
    digests_clear(&health->blamed);
    *health = (Health){0};
}

void health_fail(Health *health, const char *cause)
{
    health->verdict = HEALTH_FAILED;
    TEXT_COPY(health->cause, cause);
    health->passed = health->vouches_until = health->probation_ends = health->doubted = health->carried = 0;
}

void health_conclude(Health *health, HealthVerdict verdict, Usec probation_ends)
{
    health->verdict = verdict;
    health->probation_ends = probation_ends;
    health->since = health->expires = health->last_crash = health->doubted = health->recovers_at = 0;
    health->crashes = 0;
    health->tainted = health->unpatched = false;
    digests_clear(&health->blamed);
    baseline_shorten(&health->baseline);
    if (probation_ends)
        return;
    baseline_clear(&health->baseline);
    health->boot_id = (Id){0};
    health->timeout = 0;
    health->carried = 0;
}

Voucher health_voucher(const Health *health)
{
    return (Voucher){health->vouches_until ? health->vouches_until : health->passed, health->pool,
                     health->kernel_after, health->update};
}

bool voucher_covers(const Voucher *voucher, const Id *pool, Usec needed_since, const Id *expected_kernel,
                    const Id *update)
{
    return voucher->until && (update->text[0] || voucher->until >= needed_since) &&
           id_equal(&voucher->update, update) && id_equal(&voucher->pool, pool) &&
           !kernel_version_is_behind(voucher->kernel.text, expected_kernel->text);
}
