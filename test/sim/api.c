/* The API server: objects with versions, compare-and-swap, and watches. */
#include <inttypes.h>

#include "world.h"

static Id next_version(World *world, uint64_t *number)
{
    Id id;
    *number = ++world->last_version;
    TEXT_FORMAT(id.text, "%" PRIu64, *number);
    return id;
}

/* Some seeds store every record as JSON, so that the codecs take part. For all it would be too slow. */
static bool stores_json(const World *world)
{
    return world->seed % 8 == 0;
}

static void store_records_as_json(Node *node)
{
    if (node->record.state == RECORD_OK) {
        CLEANUP(free) char *text = cycle_record_encode(&node->record);
        cycle_record_clear(&node->record);
        node->record = cycle_record_decode(text);
    }
    if (node->history.state == RECORD_OK) {
        CLEANUP(free) char *text = history_encode(&node->history);
        history_clear(&node->history);
        node->history = history_decode(text);
    }
    if (node->ticket.state == RECORD_OK) {
        CLEANUP(free) char *text = ticket_encode(&node->ticket);
        ticket_clear(&node->ticket);
        node->ticket = ticket_decode(text);
    }
    if (node->update.state == RECORD_OK) {
        CLEANUP(free) char *text = pending_update_encode(&node->update);
        pending_update_clear(&node->update);
        node->update = pending_update_decode(text);
    }
}

static void store_lock_as_json(const Settings *settings, Lock *lock)
{
    Error err;
    Lock stored;
    CLEANUP(cJSON_Delete) cJSON *json = NULL;
    lock->slots_edited = lock->coordinator_edited = lock->lists_edited = true;
    CLEANUP(free) char *text = lock_encode(lock, settings->lock_annotation, settings->concurrency.amount);
    ASSERT(json_parse(text, strlen(text), &json, &err) >= 0 &&
           lock_decode(json, settings->lock_annotation, &stored, &err) >= 0);
    stored.paused = TAKE(lock->paused);
    lock_clear(lock);
    *lock = stored;
}

void api_node_changed(World *world, Machine *machine)
{
    machine->node.version = next_version(world, &machine->node_version);
    if (stores_json(world))
        store_records_as_json(&machine->node);
    agents_watch_node(world, machine);
    tickets_watch(world, machine);
}

static void trace_lock(const World *world, const Release *release)
{
    const Lock *lock = &release->lock;
    char line[512] = "";
    FOR_EACH (slot, lock->slots, lock->count)
        TEXT_FORMAT(line, "%s %s(%s)", line, slot->node,
                    slot->rota == RECORD_OK ? phase_name(slot->phase) : "plain");
    trace_line(world, NULL, "lock of %s:%s; coordinator \"%s\" calls \"%s\"; %zu failed", release->name,
               line[0] ? line : " free", lock->coordinator.node, lock->coordinator.called,
               lock->failed.count);
}

void api_lock_changed(World *world, Release *release)
{
    release->lock.version = next_version(world, &release->lock_version);
    FOR_EACH (slot, release->lock.slots, release->lock.count)
        slot->first_seen = 0;
    if (stores_json(world) && !release->lock.unreadable)
        store_lock_as_json(&world->settings, &release->lock);
    release->lock.agent_count = world->weather.large ? 1000 : (int)world->count;
    if (world->tracing)
        trace_lock(world, release);
    FOR_EACH (machine, world->machines, world->count)
        agent_watch_lock(world, &machine->agents[release - world->releases]);
}

Slot *api_slot_of(const Release *release, const Machine *machine)
{
    FOR_EACH (slot, release->lock.slots, release->lock.count)
        if (streq(slot->node, machine->name) && !slot_is_manual(slot))
            return slot;
    return NULL;
}

void api_register(World *world, Machine *machine)
{
    size_t index = (size_t)(machine - world->machines);
    Node *node = &machine->node;
    *node = (Node){.name = xstrdup(machine->name),
                   .ready = true,
                   .boot_id = machine->boot_id,
                   .volumes_attached = index == 1};
    TEXT_FORMAT(node->uid.text, "uid-%d", ++world->last_uid);
    update_report(machine, node);
    strmap_set(&node->labels, LABEL, LABEL_BEFORE);
    if (machine->pool)
        strmap_set(&node->labels, POOL_KEY, machine->pool);
    strmap_set(&node->labels, ZONE_KEY, index % 2 ? "east" : "west");
    if (!world->weather.kured && !world->weather.bad_update && world->seed % 5 == 0 && index < 3)
        strmap_set(&node->labels, KEY_CONTROL_PLANE, "");
    char priority[16];
    TEXT_FORMAT(priority, "%d", machine->priority);
    if (machine->priority)
        strmap_set(&node->annotations, KEY_PRIORITY, priority);
    machine->registered = true;
    machine->truth.registered_at = world->now;
    api_node_changed(world, machine);
}

void api_delete(World *world, Machine *machine)
{
    node_clear(&machine->node);
    machine->registered = false;
    machine->deleted_at = world->now;
    machine->truth = (Truth){.needed_since = machine->truth.needed_since};
    /* The Node owns its Lease. */
    machine->shared.maintained = machine->shared.rota_has_lease = false;
    api_node_changed(world, machine);
}

static void merge(StrMap *map, const StrMap *patch)
{
    FOR_EACH (pair, patch->pairs, patch->count) {
        if (pair->value)
            strmap_set(map, pair->key, pair->value);
        else
            strmap_remove(map, pair->key);
    }
}

static void patch_node(Node *node, const NodePatch *patch)
{
    merge(&node->labels, &patch->labels);
    merge(&node->annotations, &patch->annotations);
    if (patch->cordon_edit != EDIT_KEEP)
        node->unschedulable = patch->cordon_edit == EDIT_SET;
    if (patch->taints_edit != EDIT_KEEP) {
        strmap_clear(&node->taints);
        node->taints = strmap_copy(&patch->taints);
    }
    if (patch->record_edit != EDIT_KEEP) {
        cycle_record_clear(&node->record);
        node->record = patch->record_edit == EDIT_SET ? cycle_record_copy(&patch->record) : (CycleRecord){0};
    }
    if (patch->history_edit != EDIT_KEEP) {
        history_clear(&node->history);
        node->history = history_copy(&patch->history);
    }
    if (patch->pending_edit != EDIT_KEEP) {
        pending_reboot_clear(&node->pending);
        node->pending =
            patch->pending_edit == EDIT_SET ? pending_reboot_copy(&patch->pending) : (PendingReboot){0};
    }
    if (patch->ticket_edit != EDIT_KEEP) {
        ticket_clear(&node->ticket);
        node->ticket = ticket_copy(&patch->ticket);
    }
    if (patch->update_edit != EDIT_KEEP) {
        pending_update_clear(&node->update);
        node->update =
            patch->update_edit == EDIT_SET ? pending_update_copy(&patch->update) : (PendingUpdate){0};
    }
}

void api_patch(World *world, Machine *machine, const NodePatch *patch)
{
    patch_node(&machine->node, patch);
    api_node_changed(world, machine);
}

static Outcome write_node(World *world, const Agent *agent, const NodePatch *patch)
{
    Machine *machine = agent->machine;
    Node *node = &machine->node;
    if (patch->version.text[0] && !id_equal(&patch->version, &node->version))
        return OUTCOME_CONFLICT;
    promises_on_patch(world, agent, patch);
    patch_node(node, patch);
    if (patch->ticket_edit == EDIT_SET && world->tracing) {
        CLEANUP(free) char *ticket = ticket_encode(&node->ticket);
        trace_line(world, machine, "ticket: %s", ticket);
    }
    TRACE(world, machine, "node: %s, %s",
          node->record.state == RECORD_OK ? phase_name(node->record.phase) : "in no cycle",
          node->unschedulable ? "cordoned" : "schedulable");
    api_node_changed(world, machine);
    return OUTCOME_DONE;
}

static Outcome write_lock(World *world, const Agent *agent, const Lock *lock)
{
    Release *release = agent->release;
    if (!id_equal(&lock->version, &release->lock.version))
        return OUTCOME_CONFLICT;
    promises_on_lock_write(world, agent, lock);
    lock_clear(&release->lock);
    release->lock = lock_copy(lock);
    api_lock_changed(world, release);
    return OUTCOME_DONE;
}

Outcome api_apply(World *world, Agent *agent, const Effect *effect)
{
    Machine *machine = agent->machine;
    if (effect->kind == EFFECT_WRITE_LOCK)
        return write_lock(world, agent, &effect->lock);
    if (effect->kind == EFFECT_READ_LOCK || effect->kind == EFFECT_FIND_OTHER_LOCK)
        return OUTCOME_DONE;
    if (!machine->registered)
        return OUTCOME_MISSING;
    if (effect->kind == EFFECT_WRITE_NODE)
        return write_node(world, agent, &effect->patch);
    if (effect->kind == EFFECT_WRITE_CONDITION) {
        const StatusPatch *status = &effect->status;
        Lifecycle *lifecycle = &machine->node.lifecycle;
        if (status->version.text[0] && !id_equal(&status->version, &machine->node.version))
            return OUTCOME_CONFLICT;
        unsigned changed = status->lifecycle_before ^ status->lifecycle;
        if (changed & lifecycle->theirs)
            breach(world, machine, "P3: it changes a condition that another tool has set");
        machine->node.condition = status->condition;
        lifecycle->ours = (lifecycle->ours & ~changed) | (status->lifecycle & changed);
        api_node_changed(world, machine);
    }
    return OUTCOME_DONE;
}
