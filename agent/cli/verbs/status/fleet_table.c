#include "cli/verbs/status/fleet_table.h"

#include "cli/terminal/table.h"
#include "cycle/core/status.h"
#include "records/version_list.h"

/* So that the columns stay where they are as a watch goes on. */
#define STATE_WIDTH 16
/* The heading, three lines below the table, and the cursor's. */
#define LINES_AROUND 5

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
                 age_text(now, failed->halted_at, "").text);
    FOR_EACH (failure, failed->items, failed->count) {
        add_line(out, width, "Failed:  %s%s: %s", failure->node, failure->recovered ? " (has recovered)" : "",
                 failure_cause(failure));
        if (failure->update.text[0])
            add_line(out, width, "         update: %s", failure->update.text);
        if (failure->kernel_before.text[0] || failure->kernel_after.text[0])
            add_line(out, width, "         kernel before: %s, after: %s",
                     kernel_text(&failure->kernel_before), kernel_text(&failure->kernel_after));
    }
}

static void write_versions(VersionKind kind, const char *text, const char *state, Usec now, int width,
                           Buffer *out)
{
    CLEAR(version_list_clear) VersionList list = version_list_parse(kind, text, now);
    if (list.fault[0])
        add_line(out, width, "%s  those that are %s cannot be read: %s", VERSIONINGS[kind].heading, state,
                 list.fault);
    FOR_EACH (item, list.items, list.count)
        add_line(out, width, "%s  %s is %s", VERSIONINGS[kind].heading, item->version.text,
                 steering_text(state, item->steering).text);
}

static void write_lock(const Lock *lock, const Overview *overview, Usec now, int width, Buffer *out)
{
    if (lock->unreadable)
        add_line(out, width, "Lock:    cannot be read, which stops the fleet");
    else if (lock->count == 0)
        add_line(out, width, "Lock:    free");
    FOR_EACH (slot, lock->slots, lock->count) {
        if (!slot_is_manual(slot))
            add_line(out, width, "Lock:    %s, for %s (%s%s)", slot->node,
                     age_text(now, known_start(slot), "").text,
                     slot->rota == RECORD_OK       ? phase_name(slot->phase)
                     : slot->rota == RECORD_ABSENT ? "kured"
                                                   : "unknown format",
                     slot->canary ? ", as a canary" : "");
        else
            add_line(out, width, "Lock:    held by an operator as \"%s\"", slot->node);
    }
    FOR_EACH (place, overview->order.places, overview->order.count)
        if (place->objected) {
            add_line(out, width, "Blocked: by Prometheus; the row of %s says why", place->entry->name);
            break;
        }
    Steering pause = lock_pause(lock, overview->now);
    if (pause.set)
        add_line(out, width, "Paused:  %.*s%s%s%s", STEERING_REASON(pause),
                 pause.reason_length ? "" : NO_REASON, pause.until == NEVER ? "" : ", until ",
                 pause.until == NEVER ? "" : time_text_seconds(pause.until).text);
    write_failures(&lock->failed, now, width, out);
    for (VersionKind kind = 0; kind < VERSION_KIND_COUNT; kind++) {
        write_versions(kind, lock->held[kind], "held", overview->now, width, out);
        write_versions(kind, lock->approved[kind], "approved", overview->now, width, out);
    }
    buffer_add_text(out, "\n");
}

static int interest(const Standing *node)
{
    if (node->row->in_cycle)
        return 3;
    if (streq(node->state, reason_name(REASON_NOT_REQUIRED)))
        return node->hold.set || node->approval.set || node->row->doubted;
    return streq(node->state, reason_name(REASON_WAITING_FOR_LOCK)) ? 1 : 2;
}

static void add_why(Table *table, const Standing *node, Usec now)
{
    const FleetRow *row = node->row;
    bool idle = streq(node->state, reason_name(REASON_NOT_REQUIRED)) && !row->doubted &&
                !row->reverted_from.text[0] && !row->update.checked;
    char why[MESSAGE_SIZE * 2] = "";
    if (node->hold.set && !streq(node->state, reason_name(REASON_HELD)))
        TEXT_FORMAT(why, "(%s) ", steering_text("held", node->hold).text);
    if (node->approval.set)
        TEXT_FORMAT(why, "%s(%s) ", why, steering_text("approved", node->approval).text);
    if (node->request.set && node->request.until != NEVER)
        TEXT_FORMAT(why, "%s(requested until %s) ", why, time_text_seconds(node->request.until).text);
    if (row->probation_ends > now)
        TEXT_FORMAT(why, "%s(on probation for %s more) ", why, age_text(row->probation_ends, now, "").text);
    char kernel[128] = "";
    bool has_kernel = !row->for_maintenance && (!row->for_update || row->expected_kernel.text[0]);
    if (has_kernel && (row->needed_since || row->in_cycle || row->pending))
        TEXT_FORMAT(kernel, " (expected kernel: %s)", kernel_text(&row->expected_kernel));
    /* The node itself tells of an update only while that is what it waits for. */
    char update[MESSAGE_SIZE / 2] = "";
    if (row->update.digest.text[0] && !strstr(node->why, row->update.digest.text))
        pending_update_describe(&row->update, update, sizeof(update));
    table_add_cell(table, "%s%s%s%s%s%s", row->ready ? "" : "(not Ready) ", why, idle ? "" : node->why,
                   kernel, update[0] ? "; it would get " : "", update);
}

/* Those that only some fleets have. */
typedef struct Columns {
    bool place, pool, kernel;
} Columns;

static void add_node(Table *table, const Standing *node, Columns columns, Usec now)
{
    const FleetRow *row = node->row;
    table_add_row(table);
    table_add_cell(table, "%s", row->name);
    table_add_cell(table, "%s", node->state);
    table_add_cell(table, "%s", age_text(now, node->state == row->reason ? row->since : 0, "").text);
    table_add_cell(table, "%s", age_text(now, row->last_reboot, " ago").text);
    table_add_cell(table, "%s", age_text(now, row->needed_since, " ago").text);
    if (columns.place && node->place)
        table_add_cell(table, "%zu", node->place);
    else if (columns.place)
        table_add_cell(table, "-");
    if (columns.pool)
        table_add_cell(table, "%s", or_dash(row->pool.text));
    if (columns.kernel) {
        table_add_cell(table, "%s", or_dash(row->kernel.text));
        table_add_cell(table, "%s", or_dash(row->verdict));
    }
    add_why(table, node, now);
}

static void write_totals(const Overview *overview, size_t shown, int width, Buffer *out)
{
    char totals[MESSAGE_SIZE] = "";
    FOR_EACH (total, overview->totals, overview->total_count)
        TEXT_FORMAT(totals, "%s%s %d %s", totals, totals[0] ? "," : ":", total->count, total->state);
    if (shown < overview->count)
        add_line(out, width, "and %zu more", overview->count - shown);
    buffer_add_text(out, "\n");
    add_line(out, width, "Total:   %zu node%s%s", overview->count, overview->count == 1 ? "" : "s", totals);
}

void fleet_write_table(const Fleet *fleet, const Overview *overview, Usec now, int width, int height,
                       Buffer *out)
{
    write_lock(&fleet->lock, overview, now, width, out);

    Columns columns = {.place = overview->order.count > 0, .kernel = fleet->given->output == OUTPUT_WIDE};
    FOR_EACH (node, overview->nodes, overview->count)
        columns.pool |= node->row->pool.text[0] != '\0';
    const char *const heading[] = {"NODE",
                                   "STATE",
                                   "SINCE",
                                   "LAST REBOOT",
                                   "NEEDED",
                                   columns.place ? "PLACE" : NULL,
                                   columns.pool ? "POOL" : NULL,
                                   columns.kernel ? "KERNEL" : NULL,
                                   columns.kernel ? "VERDICT" : NULL,
                                   "WHY"};
    CLEAR(table_clear) Table table = {.widths = {0, STATE_WIDTH}};
    table_add_heading(&table, heading, ARRAY_SIZE(heading));

    int room = height - LINES_AROUND;
    for (const char *at = buffer_text(out); (at = strchr(at, '\n')); at++)
        room--;
    bool fits = height == 0 || overview->count <= (size_t)usec_max(room, 0);
    for (int wanted = fits ? 0 : 3; wanted >= 0; wanted--)
        FOR_EACH (node, overview->nodes, overview->count)
            if (fits || (interest(node) == wanted && (int)table.count <= room))
                add_node(&table, node, columns, now);
    table_write(&table, width, out);
    write_totals(overview, table.count - 1, width, out);
}
