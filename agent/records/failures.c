#include "records/failures.h"

#include "base/array.h"
#include "base/kernel_version.h"
#include "base/text.h"
#include "records/tools.h"

#define FAILURES_VERSION 1

/* Every waiter reads this record, so a long list tells less of each node. */
#define CAUSES_KEPT 20
#define DETAILS_KEPT 200
/* No cloud or autoscaler replaces a node for being down sooner than this. */
#define REPAIRED_AFTER (5 * MINUTES)

static void decode_details(RecordReader *details, Failure *failure)
{
    RecordReader reader = record_part(details, failure->uid.text);
    RECORD_TEXT(&reader, "cause", failure->cause);
    failure->cycle = record_time(&reader, "cycle");
    failure->booted = record_flag(&reader, "booted");
    failure->canary = record_flag(&reader, "canary");
    failure->recovered = record_flag(&reader, "recovered");
    failure->in_service = record_time(&reader, "inService");
    failure->kernel_before = record_id(&reader, "kernelBefore");
    failure->kernel_after = record_id(&reader, "kernelAfter");
    failure->expected_kernel = record_id(&reader, "expectedKernel");
    failure->update = record_id(&reader, "update");
    record_require(details, reader.state == RECORD_OK);
}

Failures failures_decode(const char *text)
{
    CLEAR(record_close) RecordReader reader = record_open(text, FAILURES_VERSION);
    CLEAR(strmap_clear) StrMap nodes = record_map(&reader, "nodes");
    RecordReader details = record_part(&reader, "details");
    Failures failures = {.halted_at = record_time(&reader, "haltedAt")};
    FOR_EACH (node, nodes.pairs, nodes.count) {
        Failure failure = {.uid = id_from(node->key)};
        record_require(&reader, node->value && streq(failure.uid.text, node->key));
        TEXT_COPY(failure.node, node->value ? node->value : "");
        decode_details(&details, &failure);
        failures_put(&failures, &failure);
    }
    record_require(&reader, json_member(reader.root, "nodes") && details.state == RECORD_OK);
    if (reader.state != RECORD_OK)
        failures_clear(&failures);
    failures.state = reader.state;
    return failures;
}

cJSON *failures_encode(const Failures *failures)
{
    cJSON *record = record_new(FAILURES_VERSION);
    if (failures->count == 0 && !failures->halted_at)
        return record;
    /* First, where the admission policy can see that it stays. */
    record_add_time(record, "haltedAt", failures->halted_at);
    cJSON *nodes = json_ensure_object(record, "nodes");
    FOR_EACH (failure, failures->items, failures->count) {
        json_add_string(nodes, failure->uid.text, failure->node);
        if (!(failure->cycle || failure->recovered) || failure - failures->items >= DETAILS_KEPT)
            continue;
        cJSON *details = json_ensure_object(json_ensure_object(record, "details"), failure->uid.text);
        record_add_time(details, "cycle", failure->cycle);
        record_add_flag(details, "booted", failure->booted);
        record_add_flag(details, "canary", failure->canary);
        record_add_flag(details, "recovered", failure->recovered);
        record_add_time(details, "inService", failure->in_service);
        record_add_string(details, "update", failure->update.text);
        if (failure - failures->items >= CAUSES_KEPT)
            continue;
        record_add_string(details, "cause", failure->cause);
        record_add_string(details, "kernelBefore", failure->kernel_before.text);
        record_add_string(details, "kernelAfter", failure->kernel_after.text);
        record_add_string(details, "expectedKernel", failure->expected_kernel.text);
    }
    return record;
}

Failures failures_copy(const Failures *failures)
{
    Failures copy = {.state = failures->state, .halted_at = failures->halted_at};
    FOR_EACH (failure, failures->items, failures->count)
        failures_put(&copy, failure);
    return copy;
}

void failures_clear(Failures *failures)
{
    free(failures->items);
    *failures = (Failures){0};
}

Failure failure_of(const Node *node, Usec cycle)
{
    const Health *health = &node->history.health;
    Failure failure = {.uid = node->uid,
                       .cycle = cycle,
                       .kernel_before = node->record.kernel,
                       .expected_kernel = node->record.expected_kernel,
                       .update = node->record.update};
    TEXT_COPY(failure.node, node->name);
    failure.booted = health->cycle == cycle || node->history.cycle == cycle;
    failure.canary = node_is_canary(node, cycle);
    const Trial *trial = &node->history.trial;
    failure.on_trial = trial->cycle == cycle && (trial->state == TRIAL_OPEN || trial->state == TRIAL_PASSED);
    char doubt[sizeof(failure.cause)];
    if (!failure.booted &&
        steering_describe_doubt(&node->labels, &node->annotations, KEY_EXCUSED, doubt, sizeof(doubt)))
        TEXT_FORMAT(failure.cause, "%s, and %s", failure_cause(&failure), doubt);
    if (health->cycle == cycle) {
        failure.kernel_before = health->kernel_before;
        failure.kernel_after = health->kernel_after;
        failure.expected_kernel = health->expected_kernel;
        failure.update = health->update;
        TEXT_COPY(failure.cause, health->cause);
    }
    return failure;
}

/* Whether the holder has committed, and has no verdict. A Node that has registered again under its
 * name has come back. */
static bool has_not_passed(const Node *node, const Slot *slot)
{
    const History *history = &node->history;
    if (slot->leaving || phase_is_open_ended(slot->phase))
        return false;
    if (!node->name)
        return purpose_of_middle(slot->phase) || slot->phase == PHASE_COOLING;
    if (node->record.cycle == slot->created)
        return node_has_not_come_back(node);
    if (history->health.cycle == slot->created)
        return history->health.verdict == HEALTH_PENDING;
    return history->cycle == slot->created && history->restored && history->hook_due;
}

static Failure failure_of_deleted(const Slot *slot)
{
    Failure failure = {.uid = slot->node_uid,
                       .cycle = slot->created,
                       .booted = slot->phase == PHASE_COOLING,
                       .canary = slot->canary,
                       .expected_kernel = slot->new_kernel,
                       .update = slot->update};
    TEXT_COPY(failure.node, slot->node);
    TEXT_COPY(failure.cause, "its Node was deleted before it had passed");
    return failure;
}

bool holder_is_leaving(const Node *node, const Slot *slot, Usec now)
{
    Usec since = node->record.state == RECORD_OK ? node->record.since : node->history.restored;
    return node_is_leaving(node) && (slot->leaving || node->ready || now < since + REPAIRED_AFTER);
}

bool holder_has_failed(const Node *node, const Slot *slot, Failure *ret)
{
    *ret = node->name ? failure_of(node, slot->created) : failure_of_deleted(slot);
    return has_not_passed(node, slot);
}

const char *failure_cause(const Failure *failure)
{
    return failure->cause[0] ? failure->cause
           : failure->booted ? "it booted, and was not seen to be healthy in time"
                             : "it never came back from its reboot";
}

bool failure_is_of_kernel(const Failure *failure, const Id *kernel)
{
    const Id *before = &failure->kernel_before;
    bool expected = id_equal(kernel, &failure->expected_kernel);
    bool booted = id_equal(kernel, &failure->kernel_after) && before->text[0] &&
                  !kernel_version_is_behind(kernel->text, before->text);
    return kernel->text[0] && !id_equal(kernel, before) && (expected || booted);
}

Failure *failures_find(const Failures *failures, const Id *uid)
{
    FOR_EACH (failure, failures->items, failures->count)
        if (id_equal(&failure->uid, uid))
            return failure;
    return NULL;
}

void failures_put(Failures *failures, const Failure *failure)
{
    Failure *place = failures_find(failures, &failure->uid);
    if (place)
        *place = *failure;
    else if (failures->count < FAILURES_MAX)
        ARRAY_APPEND(failures->items, failures->count, *failure);
}

void failures_remove(Failures *failures, size_t index)
{
    ARRAY_REMOVE(failures->items, failures->count, &failures->items[index]);
}
