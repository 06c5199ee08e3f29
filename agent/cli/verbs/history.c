/* rota history: the cycles that the Nodes have kept. */
#include "base/array.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/terminal/json_fields.h"
#include "cli/terminal/table.h"
#include "cli/verbs/commands.h"
#include "records/account.h"

typedef struct Row {
    char *node;
    PastCycle cycle;
} Row;

typedef struct Rows {
    Row *items;
    size_t count;
} Rows;

static void rows_clear(Rows *rows)
{
    FOR_EACH (row, rows->items, rows->count)
        free(row->node);
    free(rows->items);
}

static void add_row(Rows *rows, const Node *node, PastCycle cycle)
{
    ARRAY_APPEND(rows->items, rows->count, (Row){xstrdup(node->name), cycle});
}

/* With the cycle under way, so that a node which never came back shows too. */
static void add_node(const Node *node, void *rows)
{
    const PastCycles *past = &node->history.past;
    FOR_EACH (cycle, past->items, past->count)
        add_row(rows, node, *cycle);
    if (node->record.state == RECORD_OK && !past_cycles_find(past, node->record.cycle))
        add_row(rows, node, account_open(node, node->record.cycle));
}

static int compare_rows(const void *first, const void *second)
{
    const Row *a = first, *b = second;
    return a->cycle.started != b->cycle.started ? (a->cycle.started < b->cycle.started ? -1 : 1)
                                                : strcmp(a->node, b->node);
}

/* Every format has these fields, in this order. */
static cJSON *fields_of(const Row *row)
{
    const PastCycle *cycle = &row->cycle;
    cJSON *fields = json_new_object();
    json_add_string(fields, "node", row->node);
    add_time_or_null(fields, "needed", cycle->needed);
    add_time_or_null(fields, "started", cycle->started);
    add_time_or_null(fields, "ended", cycle->ended);
    json_add_string(fields, "verdict", past_cycle_verdict(cycle));
    add_text_or_null(fields, "kernelBefore", cycle->kernel_before.text);
    add_text_or_null(fields, "kernelAfter", cycle->kernel_after.text);
    for (Phase phase = FIRST_TIMED_PHASE; phase <= LAST_TIMED_PHASE; phase++) {
        char key[32];
        int seconds = past_cycle_seconds(cycle, phase);
        TEXT_FORMAT(key, "%sSeconds", phase_name(phase));
        add_count_or_null(fields, key, seconds, seconds >= 0);
    }
    add_text_or_null(fields, "why", cycle->why);
    add_text_or_null(fields, "cause", cycle->cause);
    json_add_string(fields, "purpose", STORED_PURPOSES[cycle->purpose].name);
    add_text_or_null(fields, "revertedFrom", cycle->reverted_from.text);
    add_text_or_null(fields, "update", cycle->update.text);
    return fields;
}

static void write_json(const Rows *rows, Buffer *out)
{
    CLEANUP(cJSON_Delete) cJSON *root = json_new_object();
    cJSON *cycles = json_add_array(root, "cycles");
    FOR_EACH (row, rows->items, rows->count)
        cJSON_AddItemToArray(cycles, fields_of(row));
    add_json_line(out, root);
}

/* A spreadsheet runs a cell that starts with one of these signs, and some split cells at semicolons. */
static void add_csv_text(Buffer *out, const char *text)
{
    bool at_start = true, quoted = strpbrk(text, ",;\"");
    buffer_add_text(out, quoted ? "\"" : "");
    for (; *text; text++) {
        if (at_start && strchr("=+-@", *text))
            buffer_add_text(out, "'");
        buffer_printf(out, "%s%c", *text == '"' ? "\"" : "", *text);
        at_start = *text == ';' || (at_start && strchr(" \"", *text));
    }
    buffer_add_text(out, quoted ? "\"" : "");
}

static void add_csv_line(Buffer *out, const Row *row, bool heading)
{
    CLEANUP(cJSON_Delete) cJSON *fields = fields_of(row);
    const cJSON *field;
    cJSON_ArrayForEach (field, fields) {
        char text[MESSAGE_SIZE];
        CLEANUP(free) char *number = cJSON_IsString(field) || cJSON_IsNull(field) ? NULL : json_print(field);
        TEXT_COPY(text, heading                 ? field->string
                        : number                ? number
                        : cJSON_IsString(field) ? field->valuestring
                                                : "");
        add_csv_text(out, text);
        buffer_add_text(out, field->next ? "," : "\n");
    }
}

static void write_csv(const Rows *rows, Buffer *out)
{
    add_csv_line(out, &(Row){.node = ""}, true);
    FOR_EACH (row, rows->items, rows->count)
        add_csv_line(out, row, false);
}

static void write_table(const Rows *rows, Buffer *out)
{
    static const char *const HEADING[] = {"NODE",    "NEEDED",        "STARTED",      "ENDED",
                                          "VERDICT", "KERNEL BEFORE", "KERNEL AFTER", "DRAIN",
                                          "BOOT",    "RESTORE",       "COOL",         "WHY"};
    CLEAR(table_clear) Table table = {0};
    table_add_heading(&table, HEADING, ARRAY_SIZE(HEADING));
    FOR_EACH (row, rows->items, rows->count) {
        const PastCycle *cycle = &row->cycle;
        const Usec times[] = {cycle->needed, cycle->started, cycle->ended};
        table_add_row(&table);
        table_add_cell(&table, "%s", row->node);
        FOR_EACH (time, times, ARRAY_SIZE(times))
            table_add_cell(&table, "%s", *time ? time_text_seconds(*time).text : "-");
        table_add_cell(&table, "%s", past_cycle_verdict(cycle));
        table_add_cell(&table, "%s", or_dash(cycle->kernel_before.text));
        table_add_cell(&table, "%s", or_dash(cycle->kernel_after.text));
        for (Phase phase = FIRST_TIMED_PHASE; phase <= LAST_TIMED_PHASE; phase++) {
            int seconds = past_cycle_seconds(cycle, phase);
            table_add_cell(&table, "%s", seconds < 0 ? "-" : duration_text(seconds * SECONDS).text);
        }
        char kernel[100] = "";
        if (cycle->reverted_from.text[0] && cycle->purpose != PURPOSE_REVERT)
            TEXT_FORMAT(kernel, "; went back from kernel %s", cycle->reverted_from.text);
        table_add_cell(&table, "%s%s%s%s%s", cycle->why, kernel, cycle->cause[0] ? " (" : "", cycle->cause,
                       cycle->cause[0] ? ")" : "");
    }
    table_write(&table, 0, out);
}

static void drop_ended_before(Rows *rows, Usec since)
{
    size_t kept = 0;
    FOR_EACH (row, rows->items, rows->count) {
        if (!row->cycle.ended || row->cycle.ended >= since)
            rows->items[kept++] = *row;
        else
            free(row->node);
    }
    rows->count = kept;
}

int verb_history(Session *session, Error *err)
{
    const Arguments *given = &session->given;
    CLEAR(rows_clear) Rows rows = {0};
    if (check_named_daemonset(session, err) < 0 ||
        visit_given_nodes(session, KUBE_WHOLE, add_node, &rows, err) < 0)
        return err->code;
    drop_ended_before(&rows,
                      given->since_ago ? kube_now(session->kube) - given->since_ago : given->since_time);
    if (rows.count > 0)
        qsort(rows.items, rows.count, sizeof(*rows.items), compare_rows);

    CLEAR(buffer_clear) Buffer out = {0};
    (given->output == OUTPUT_JSON  ? write_json
     : given->output == OUTPUT_CSV ? write_csv
                                   : write_table)(&rows, &out);
    int r = print_text(buffer_text(&out), err);
    return r == -EPIPE ? 0 : r;
}
