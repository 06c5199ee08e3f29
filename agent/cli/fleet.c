#include "cli/fleet.h"

#include "cycle/status.h"

static void row_clear(FleetRow *row)
{
    free(row->name);
    free(row->state);
    free(row->why);
}

/* Where the name is, or belongs. Lists come sorted, so looking from the end is quick. */
static size_t position(const Fleet *fleet, const char *name)
{
    size_t at = fleet->count;
    while (at > 0 && strcmp(fleet->rows[at - 1].name, name) >= 0)
        at--;
    return at;
}

void fleet_remove_node(Fleet *fleet, const char *name)
{
    size_t at = position(fleet, name);
    queue_remove(&fleet->queue, name);
    if (at == fleet->count || !streq(fleet->rows[at].name, name))
        return;
    row_clear(&fleet->rows[at]);
    memmove(fleet->rows + at, fleet->rows + at + 1, (--fleet->count - at) * sizeof(*fleet->rows));
}

void fleet_set_node(Fleet *fleet, const Node *node)
{
    fleet_remove_node(fleet, node->name);
    size_t at = position(fleet, node->name);
    fleet->rows = xreallocarray(fleet->rows, fleet->count + 1, sizeof(*fleet->rows));
    memmove(fleet->rows + at + 1, fleet->rows + at, (fleet->count++ - at) * sizeof(*fleet->rows));

    queue_put(&fleet->queue, node, fleet->lock_name);
    const Condition *condition = &node->condition;
    bool reported = condition->required != VERDICT_NONE;
    fleet->rows[at] = (FleetRow){
        .name = xstrdup(node->name),
        .state = xstrdup(reported ? condition->reason : "NoAgent"),
        .why = xstrdup(reported ? condition->message : "no agent has reported from this node"),
        .since = condition->reason_since,
        .last_reboot = node->history.last_reboot,
        .pool = node->record.state == RECORD_OK   ? node->record.pool
                : node->ticket.state == RECORD_OK ? node->ticket.claim.pool
                                                  : node->history.health.pool,
        .verdict = node->history.health.verdict,
        .ready = node->ready,
        .cordoned = node->unschedulable,
        .in_cycle = node_is_in_cycle(node),
    };
}

void fleet_clear_nodes(Fleet *fleet)
{
    FOR_EACH (row, fleet->rows, fleet->count)
        row_clear(row);
    free(TAKE(fleet->rows));
    fleet->count = 0;
    queue_clear(&fleet->queue);
}

void fleet_clear(Fleet *fleet)
{
    fleet_clear_nodes(fleet);
    lock_clear(&fleet->lock);
    free(fleet->lock_name);
}

static int compare_name_with_row(const void *name, const void *row)
{
    return strcmp(name, ((const FleetRow *)row)->name);
}

/* The place of each row in the queue, from 1, or 0 for none. The caller frees it. */
static size_t *places_of_rows(const Fleet *fleet, const Order *order)
{
    size_t *places = xcalloc(fleet->count + 1, sizeof(*places));
    for (size_t i = 0; i < order->count; i++) {
        const FleetRow *row = bsearch(order->places[i].entry->name, fleet->rows, fleet->count,
                                      sizeof(*fleet->rows), compare_name_with_row);
        places[row - fleet->rows] = i + 1;
    }
    return places;
}

/* In its largest unit, as kubectl shows ages. */
static TimeText age(Usec now, Usec then, const char *suffix)
{
    static const struct {
        Usec from, size;
        char letter;
    } UNITS[] = {
        {2 * DAYS, DAYS, 'd'}, {2 * HOURS, HOURS, 'h'}, {2 * MINUTES, MINUTES, 'm'}, {0, SECONDS, 's'}};
    TimeText out = {"-"};
    Usec passed = usec_max(now - then, 0);
    FOR_EACH (unit, UNITS, then ? ARRAY_SIZE(UNITS) : 0)
        if (passed >= unit->from) {
            TEXT_FORMAT(out.text, "%lld%c%s", (long long)(passed / unit->size), unit->letter, suffix);
            break;
        }
    return out;
}

/* What others wrote reaches the terminal with no control characters. */
PRINTF(3) static void add_line(Buffer *out, int width, const char *format, ...)
{
    char line[2048];
    va_list args;
    va_start(args, format);
    text_vformat(line, width >= 20 && (size_t)width < sizeof(line) ? (size_t)width + 1 : sizeof(line), format,
                 args);
    va_end(args);
    buffer_printf(out, "%s\n", text_trim(line));
}

static Usec known_start(const Slot *slot)
{
    return slot->created == SLOT_CREATED_UNKNOWN ? 0 : slot->created;
}

static const char *kernel_text(const Id *kernel)
{
    return kernel->text[0] ? kernel->text : "unknown";
}

static void write_failures(const Failures *failed, Usec now, int width, Buffer *out)
{
    if (!record_is_usable(failed->state))
        add_line(out, width, "Halted:  the count of failed nodes %s", record_problem(failed->state));
    if (failed->halted_at)
        add_line(out, width, "Halted:  for %s, until \"kubectl rota resume\"",
                 age(now, failed->halted_at, "").text);
    FOR_EACH (failure, failed->items, failed->count) {
        add_line(out, width, "Failed:  %s%s: %s", failure->node, failure->recovered ? " (has recovered)" : "",
                 failure_cause(failure));
        if (failure->kernel_before.text[0] || failure->kernel_after.text[0])
            add_line(out, width, "         kernel before: %s, after: %s",
                     kernel_text(&failure->kernel_before), kernel_text(&failure->kernel_after));
    }
}

static void write_lock(const Lock *lock, const Order *order, Usec now, int width, Buffer *out)
{
    if (lock->unreadable)
        add_line(out, width, "Lock:    cannot be read, which stops the fleet");
    else if (lock->count == 0)
        add_line(out, width, "Lock:    free");
    FOR_EACH (slot, lock->slots, lock->count) {
        if (!slot_is_manual(slot))
            add_line(out, width, "Lock:    %s, for %s (%s%s)", slot->node,
                     age(now, known_start(slot), "").text,
                     slot->rota == RECORD_OK       ? phase_name(slot->phase)
                     : slot->rota == RECORD_ABSENT ? "kured"
                                                   : "unknown format",
                     slot->canary ? ", as a canary" : "");
        else
            add_line(out, width, "Lock:    held by an operator as \"%s\"", slot->node);
    }
    FOR_EACH (place, order->places, order->count)
        if (place->objected) {
            add_line(out, width, "Blocked: by Prometheus; the row of %s says why", place->entry->name);
            break;
        }
    if (lock->paused)
        add_line(out, width, "Paused:  %s", lock->paused[0] ? lock->paused : "no reason was given");
    write_failures(&lock->failed, now, width, out);
    buffer_add_text(out, "\n");
}

static int interest(const FleetRow *row)
{
    if (row->in_cycle)
        return 3;
    if (streq(row->state, reason_name(REASON_NOT_REQUIRED)))
        return 0;
    return streq(row->state, reason_name(REASON_WAITING_FOR_LOCK)) ? 1 : 2;
}

/* The columns that only a fleet with tickets or pools has. A width of 0 leaves one out. */
typedef struct Extras {
    int place_width, pool_width;
    char text[96];
} Extras;

static const char *extras_text(Extras *extras, const char *place, const char *pool)
{
    extras->text[0] = '\0';
    if (extras->place_width > 0)
        TEXT_FORMAT(extras->text, "%-*s  ", extras->place_width, place);
    if (extras->pool_width > 0)
        TEXT_FORMAT(extras->text, "%s%-*s  ", extras->text, extras->pool_width, pool[0] ? pool : "-");
    return extras->text;
}

void fleet_write_table(const Fleet *fleet, const Order *order, Usec now, int width, int height, Buffer *out)
{
    write_lock(&fleet->lock, order, now, width, out);
    CLEANUP(free) size_t *places = places_of_rows(fleet, order);
    Extras extras = {.place_width = order->count > 0 ? (int)strlen("PLACE") : 0};
    int name_width = (int)strlen("NODE"), room = height - 3;
    for (const char *at = buffer_text(out); (at = strchr(at, '\n')); at++)
        room--;
    FOR_EACH (row, fleet->rows, fleet->count) {
        name_width = (int)usec_max(name_width, (int)strlen(row->name));
        if (row->pool.text[0])
            extras.pool_width =
                (int)usec_max(usec_max(extras.pool_width, (int)strlen("POOL")), (int)strlen(row->pool.text));
    }

    bool fits = height == 0 || fleet->count <= (size_t)usec_max(room, 0);
    size_t shown = 0;
    add_line(out, width, "%-*s  %-16s  %-5s  %-11s  %s%s", name_width, "NODE", "STATE", "SINCE",
             "LAST REBOOT", extras_text(&extras, "PLACE", "POOL"), "WHY");
    for (int wanted = fits ? 0 : 3; wanted >= 0; wanted--)
        FOR_EACH (row, fleet->rows, fleet->count) {
            if (!fits && (interest(row) != wanted || (int)shown >= room))
                continue;
            shown++;
            char place[24] = "-";
            if (places[row - fleet->rows])
                TEXT_FORMAT(place, "%zu", places[row - fleet->rows]);
            add_line(out, width, "%-*s  %-16s  %-5s  %-11s  %s%s%s", name_width, row->name, row->state,
                     age(now, row->since, "").text, age(now, row->last_reboot, " ago").text,
                     extras_text(&extras, place, row->pool.text), row->ready ? "" : "(not Ready) ",
                     interest(row) > 0 ? row->why : "");
        }
    if (!fits)
        add_line(out, width, "and %zu more", fleet->count - shown);
}

static void add_time(cJSON *object, const char *key, Usec time)
{
    json_add_string(object, key, time ? time_text_seconds(time).text : NULL);
}

static void add_failures(cJSON *root, const Failures *failed)
{
    cJSON *names = json_add_array(root, "failedNodes"), *details = json_add_array(root, "failures");
    add_time(root, "haltedAt", failed->halted_at);
    FOR_EACH (failure, failed->items, failed->count) {
        cJSON_AddItemToArray(names, must(cJSON_CreateString(failure->node)));
        cJSON *item = json_append_object(details);
        json_add_string(item, "node", failure->node);
        json_add_string(item, "cause", failure_cause(failure));
        json_add_bool(item, "recovered", failure->recovered);
        json_add_string(item, "kernelBefore",
                        failure->kernel_before.text[0] ? failure->kernel_before.text : NULL);
        json_add_string(item, "kernelAfter",
                        failure->kernel_after.text[0] ? failure->kernel_after.text : NULL);
    }
}

void fleet_write_json(const Fleet *fleet, const Order *order, Usec now, Buffer *out)
{
    const Lock *lock = &fleet->lock;
    CLEANUP(cJSON_Delete) cJSON *root = json_new_object();
    json_add_string(root, "paused", lock->paused);
    json_add_bool(root, "lockReadable", !lock->unreadable);

    cJSON *holders = json_add_array(root, "holders");
    FOR_EACH (slot, lock->slots, lock->count) {
        cJSON *holder = json_append_object(holders);
        json_add_string(holder, "node", slot->node);
        json_add_string(holder, "phase", slot->rota == RECORD_OK ? phase_name(slot->phase) : NULL);
        add_time(holder, "since", known_start(slot));
        if (known_start(slot))
            json_add_int(holder, "ageSeconds", usec_max(now - slot->created, 0) / SECONDS);
    }
    add_failures(root, &lock->failed);

    CLEANUP(free) size_t *places = places_of_rows(fleet, order);
    cJSON *nodes = json_add_array(root, "nodes");
    FOR_EACH (row, fleet->rows, fleet->count) {
        cJSON *node = json_append_object(nodes);
        json_add_string(node, "name", row->name);
        json_add_string(node, "state", row->state);
        add_time(node, "since", row->since);
        json_add_string(node, "why", row->why);
        if (places[row - fleet->rows])
            json_add_int(node, "place", (int64_t)places[row - fleet->rows]);
        else
            json_add_string(node, "place", NULL);
        json_add_string(node, "pool", row->pool.text[0] ? row->pool.text : NULL);
        add_time(node, "lastReboot", row->last_reboot);
        json_add_string(node, "verdict", health_verdict_name(row->verdict));
        json_add_bool(node, "ready", row->ready);
        json_add_bool(node, "cordoned", row->cordoned);
    }
    CLEANUP(free) char *text = json_print(root);
    buffer_printf(out, "%s\n", text);
}
