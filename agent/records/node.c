#include "records/node.h"

#include "base/text.h"

static const char *const CONDITION_STATUSES[] = {
    [ANSWER_YES] = "True", [ANSWER_NO] = "False", [ANSWER_ERROR] = "Unknown"};

static void decode_conditions(const cJSON *conditions, Node *node)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, conditions) {
        const char *type = json_string(item, "type"), *status = json_string(item, "status");
        if (streq(type, "Ready"))
            node->ready = streq(status, "True");
        if (!streq(type, CONDITION_TYPE))
            continue;
        int required = text_index(CONDITION_STATUSES, ARRAY_SIZE(CONDITION_STATUSES), status);
        node->condition.required = required < 0 ? ANSWER_ERROR : (Answer)required;
        TEXT_COPY(node->condition.reason, json_string_or(item, "reason", ""));
        TEXT_COPY(node->condition.message, json_string_or(item, "message", ""));
        node->condition.required_since = json_time(json_at(item, "lastTransitionTime"));
        node->condition.reason_since = json_time(json_at(item, "lastHeartbeatTime"));
    }
}

static void decode_taints(const cJSON *taints, Node *node)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, taints) {
        CLEANUP(free)
        char *key = xasprintf("%s:%s", json_string_or(item, "key", ""), json_string_or(item, "effect", ""));
        CLEANUP(free) char *text = json_print(item);
        strmap_set(&node->taints, key, text);
    }
}

static void decode_resources(const cJSON *allocatable, Node *node)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, allocatable)
        if (item->string && (strchr(item->string, '/') || after_prefix(item->string, "hugepages-")) &&
            !streq(cJSON_GetStringValue(item), "0"))
            strlist_add(&node->resources, item->string);
}

int node_decode(const cJSON *json, Node *ret, Error *err)
{
    const cJSON *cells = json_member(json, "cells");
    const cJSON *metadata = json_at(json, cells ? "object.metadata" : "metadata");
    Id uid = id_from(json_string(metadata, "uid")),
       version = id_from(json_string(metadata, "resourceVersion"));
    if (is_empty(json_string(metadata, "name")) || !uid.text[0] || !version.text[0])
        return error_set(err, -EBADMSG, "the reply is no Node: it lacks a name, UID or resourceVersion");

    Node node = {
        .name = xstrdup(json_string(metadata, "name")),
        .uid = uid,
        .version = version,
        .labels = json_strmap(json_member(metadata, "labels")),
        .annotations = json_strmap(json_member(metadata, "annotations")),
        .unschedulable = json_is_true(json, "spec.unschedulable"),
        .terminating = json_string(metadata, "deletionTimestamp"),
        .lifecycle = lifecycle_decode(json_at(json, "status.conditions")),
        .boot_id = id_from(json_string(json, "status.nodeInfo.bootID")),
        .kernel = id_from(json_string(json, "status.nodeInfo.kernelVersion")),
        .volumes_attached = cJSON_GetArraySize(json_at(json, "status.volumesAttached")),
    };
    node.record = cycle_record_decode(strmap_get(&node.annotations, KEY_CYCLE_RECORD));
    node.history = history_decode(strmap_get(&node.annotations, KEY_HISTORY));
    node.pending = pending_reboot_decode(strmap_get(&node.annotations, KEY_PENDING_REBOOT));
    node.ticket = ticket_decode(strmap_get(&node.annotations, KEY_TICKET));
    node.update = pending_update_decode(strmap_get(&node.annotations, KEY_UPDATE));
    decode_taints(json_at(json, "spec.taints"), &node);
    decode_resources(json_at(json, "status.allocatable"), &node);
    decode_conditions(json_at(json, "status.conditions"), &node);

    /* The Status column, as in "Ready,SchedulingDisabled". */
    const char *status = cJSON_GetStringValue(cJSON_GetArrayItem(cells, 1));
    if (status) {
        node.ready = after_prefix(status, "Ready");
        node.unschedulable = strstr(status, "SchedulingDisabled");
    }
    *ret = node;
    return 0;
}

Node node_copy(const Node *node)
{
    Node copy = *node;
    copy.name = xstrdup(node->name);
    copy.labels = strmap_copy(&node->labels);
    copy.annotations = strmap_copy(&node->annotations);
    copy.taints = strmap_copy(&node->taints);
    copy.resources = strlist_copy(&node->resources);
    copy.record = cycle_record_copy(&node->record);
    copy.history = history_copy(&node->history);
    copy.pending = pending_reboot_copy(&node->pending);
    copy.ticket = ticket_copy(&node->ticket);
    copy.update = pending_update_copy(&node->update);
    return copy;
}

void node_clear(Node *node)
{
    free(node->name);
    strmap_clear(&node->labels);
    strmap_clear(&node->annotations);
    strmap_clear(&node->taints);
    strlist_clear(&node->resources);
    cycle_record_clear(&node->record);
    history_clear(&node->history);
    pending_reboot_clear(&node->pending);
    ticket_clear(&node->ticket);
    pending_update_clear(&node->update);
    *node = (Node){0};
}

bool node_is_control_plane(const Node *node)
{
    static const struct {
        const char *key, *value; /* NULL for any value. */
    } ROLES[] = {
        {KEY_CONTROL_PLANE},
        {"node-role.kubernetes.io/master"},
        {"node-role.kubernetes.io/etcd"},         /* k3s and RKE with split roles */
        {"node-role.kubernetes.io/controlplane"}, /* RKE1 */
        {"node.kubernetes.io/microk8s-controlplane"},
        {"node.k0sproject.io/role", "control-plane"},
        {"kubernetes.io/role", "master"}, /* Older kOps */
    };
    FOR_EACH (role, ROLES, ARRAY_SIZE(ROLES)) {
        const char *value = strmap_get(&node->labels, role->key);
        if (value && (!role->value || streq(value, role->value)))
            return true;
    }
    return false;
}

Usec node_needed_since(const Node *node, Usec now)
{
    const Condition *condition = &node->condition;
    Usec last_reboot = node->history.last_reboot;
    if (node->ticket.state == RECORD_OK && node->ticket.since >= last_reboot)
        return node->ticket.since;
    bool dated = condition->required == ANSWER_YES && condition->required_since;
    return usec_max(dated ? usec_min(condition->required_since, now) : now, last_reboot);
}

const char *node_priority_text(const Node *node)
{
    const char *annotation = strmap_get(&node->annotations, KEY_PRIORITY);
    return annotation ? annotation : strmap_get(&node->labels, KEY_PRIORITY);
}

bool priority_parse(const char *text, int *ret)
{
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || value < -PRIORITY_MAX || value > PRIORITY_MAX)
        return false;
    *ret = (int)value;
    return true;
}

void node_begin_health(const Node *node, Usec cycle, Usec now, Health *health)
{
    const CycleRecord *record = &node->record;
    if (health->cycle != cycle) {
        health_clear(health);
        *health = (Health){.cycle = cycle,
                           .expires = record->expires,
                           .needed_since = record->needed_since,
                           .pool = record->pool,
                           .kernel_before = record->kernel,
                           .kernel_after = node->kernel,
                           .expected_kernel = record->expected_kernel,
                           .update = record->update,
                           .untested = record->update.text[0] && !record->installed,
                           .baseline = baseline_copy(&record->baseline)};
    }
    if (baseline_is_empty(&health->baseline))
        health->baseline = baseline_copy(&record->baseline);
    health->boot_id = node->boot_id;
    health->canary |= record->canary;
    health->verdict = HEALTH_PENDING;
    health->since = now;
}

bool node_has_taint(const Node *node, const char *key)
{
    FOR_EACH (taint, node->taints.pairs, node->taints.count)
        if (streq(after_prefix(taint->key, key), ":PreferNoSchedule"))
            return true;
    return false;
}

static void encode_condition(cJSON *item, const Condition *condition)
{
    json_add_string(item, "type", CONDITION_TYPE);
    if (condition->required == ANSWER_NONE) {
        json_add_string(item, "$patch", "delete");
        return;
    }
    json_add_string(item, "status", CONDITION_STATUSES[condition->required]);
    json_add_string(item, "reason", condition->reason);
    json_add_string(item, "message", condition->message);
    json_add_string(item, "lastTransitionTime", time_text_seconds(condition->required_since).text);
    json_add_string(item, "lastHeartbeatTime", time_text_seconds(condition->reason_since).text);
}

char *status_patch_encode(const StatusPatch *status)
{
    CLEANUP(cJSON_Delete) cJSON *patch = json_new_object();
    if (status->version.text[0])
        json_add_string(json_ensure_object(patch, "metadata"), "resourceVersion", status->version.text);
    cJSON *conditions = json_add_array(json_ensure_object(patch, "status"), "conditions");
    encode_condition(json_append_object(conditions), &status->condition);
    lifecycle_encode(conditions, status->lifecycle_before, status->lifecycle, status->now);
    return json_print(patch);
}
