#include "cli/verbs/status/fleet_json.h"

#include "cli/terminal/json_fields.h"

static void add_failures(cJSON *root, const Failures *failed)
{
    cJSON *names = json_add_array(root, "failedNodes"), *details = json_add_array(root, "failures");
    add_time_or_null(root, "haltedAt", failed->halted_at);
    FOR_EACH (failure, failed->items, failed->count) {
        cJSON_AddItemToArray(names, must(cJSON_CreateString(failure->node)));
        cJSON *item = json_append_object(details);
        json_add_string(item, "node", failure->node);
        json_add_string(item, "cause", failure_cause(failure));
        json_add_bool(item, "recovered", failure->recovered);
        add_text_or_null(item, "kernelBefore", failure->kernel_before.text);
        add_text_or_null(item, "kernelAfter", failure->kernel_after.text);
        add_text_or_null(item, "update", failure->update.text);
    }
}

static void add_lock(cJSON *root, const Lock *lock, Steering pause, Usec now)
{
    CLEANUP(free) char *reason = xstrndup(pause.reason, (size_t)pause.reason_length);
    json_add_string(root, "paused", !pause.set ? NULL : pause.until == NEVER ? lock->paused : reason);
    add_time_or_null(root, "pausedUntil", pause.until);
    json_add_bool(root, "lockReadable", !lock->unreadable);
    cJSON *holders = json_add_array(root, "holders");
    FOR_EACH (slot, lock->slots, lock->count) {
        cJSON *holder = json_append_object(holders);
        json_add_string(holder, "node", slot->node);
        json_add_string(holder, "phase", slot->rota == RECORD_OK ? phase_name(slot->phase) : NULL);
        add_time_or_null(holder, "since", known_start(slot));
        if (known_start(slot))
            json_add_int(holder, "ageSeconds", usec_max(now - slot->created, 0) / SECONDS);
    }
    add_failures(root, &lock->failed);
}

static void add_node(cJSON *node, const Standing *standing)
{
    const FleetRow *row = standing->row;
    json_add_string(node, "name", row->name);
    json_add_string(node, "state", standing->state);
    add_time_or_null(node, "since", row->since);
    json_add_string(node, "why", standing->why);
    add_count_or_null(node, "place", (int64_t)standing->place, standing->place > 0);
    add_text_or_null(node, "pool", row->pool.text);
    add_time_or_null(node, "lastReboot", row->last_reboot);
    json_add_string(node, "verdict", row->verdict);
    json_add_bool(node, "ready", row->ready);
    json_add_bool(node, "cordoned", row->cordoned);
    add_time_or_null(node, "neededSince", row->needed_since);
    add_text_or_null(node, "kernel", row->kernel.text);
    add_text_or_null(node, "expectedKernel", row->expected_kernel.text);
    add_text_or_null(node, "revertedFrom", row->reverted_from.text);
    add_pending_update_or_null(node, "update", &row->update);
    add_time_or_null(node, "probationEnds", row->probation_ends);
    add_steering_or_null(node, "hold", standing->hold);
    add_steering_or_null(node, "approval", standing->approval);
    add_steering_or_null(node, "request", standing->request);
    add_steering_or_null(node, "maintenance", standing->maintenance);
    json_add_bool(node, "urgent", standing->request.urgent);
}

void fleet_write_json(const Fleet *fleet, const Overview *overview, Usec now, Buffer *out)
{
    CLEANUP(cJSON_Delete) cJSON *root = json_new_object();
    add_lock(root, &fleet->lock, lock_pause(&fleet->lock, overview->now), now);
    cJSON *nodes = json_add_array(root, "nodes"), *totals = json_ensure_object(root, "totals");
    FOR_EACH (standing, overview->nodes, overview->count)
        add_node(json_append_object(nodes), standing);
    FOR_EACH (total, overview->totals, overview->total_count)
        json_add_int(totals, total->state, total->count);
    add_json_line(out, root);
}
