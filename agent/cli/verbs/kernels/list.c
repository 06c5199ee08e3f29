/* rota kernels: one row for each kernel that the fleet knows. */
#include "base/array.h"
#include "base/kernel_version.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/terminal/json_fields.h"
#include "cli/terminal/table.h"
#include "cli/verbs/commands.h"
#include "cli/verbs/kernels/tally.h"

static void add_node(const Node *node, void *tally)
{
    kernel_tally_add(tally, node);
}

static void write_names(const KernelTally *tally, Buffer *out)
{
    /* They go into commands, and a kubelet may report any text. */
    FOR_EACH (row, tally->rows, tally->count)
        if (kernel_version_is_valid(row->release.text))
            buffer_printf(out, "%s\n", row->release.text);
}

static void write_json(const KernelTally *tally, Buffer *out)
{
    CLEANUP(cJSON_Delete) cJSON *root = json_new_object();
    cJSON *kernels = json_add_array(root, "kernels");
    FOR_EACH (row, tally->rows, tally->count) {
        cJSON *kernel = json_append_object(kernels);
        json_add_string(kernel, "kernel", row->release.text);
        json_add_int(kernel, "running", row->running);
        json_add_int(kernel, "expected", row->expected);
        json_add_int(kernel, "passed", row->passed);
        json_add_int(kernel, "failed", row->failed);
        add_time_or_null(kernel, "passedSince", row->since);
        add_steering_or_null(kernel, "hold", row->hold);
        add_steering_or_null(kernel, "approval", row->approval);
    }
    json_add_int(root, "unknownExpected", tally->unknown);
    add_json_line(out, root);
}

static void write_table(const KernelTally *tally, Buffer *out)
{
    static const char *const HEADING[] = {"KERNEL", "RUNNING", "EXPECTED", "PASSED",
                                          "FAILED", "SINCE",   "STATE"};
    CLEAR(table_clear) Table table = {0};
    table_add_heading(&table, HEADING, ARRAY_SIZE(HEADING));
    FOR_EACH (row, tally->rows, tally->count) {
        const int counts[] = {row->running, row->expected, row->passed, row->failed};
        char state[MESSAGE_SIZE] = "";
        if (row->approval.set)
            TEXT_LIST_ADD(state, steering_text("approved", row->approval).text);
        if (row->hold.set)
            TEXT_LIST_ADD(state, steering_text("held", row->hold).text);
        table_add_row(&table);
        table_add_cell(&table, "%s", row->release.text);
        FOR_EACH (count, counts, ARRAY_SIZE(counts))
            table_add_cell(&table, "%d", *count);
        table_add_cell(&table, "%s", age_text(tally->now, row->since, " ago").text);
        table_add_cell(&table, "%s", or_dash(state));
    }
    table_write(&table, 0, out);
    if (tally->unknown > 0)
        add_line(out, 0, "Nodes that need a reboot, and whose expected kernel is unknown: %d",
                 tally->unknown);
}

static void keep_the_good(KernelTally *tally, Usec duration)
{
    for (size_t i = tally->count; i-- > 0;)
        if (!kernel_has_been_good(tally, &tally->rows[i], duration))
            ARRAY_REMOVE(tally->rows, tally->count, &tally->rows[i]);
}

int verb_kernels(Session *session, Error *err)
{
    const Arguments *given = &session->given;
    CLEAR(lock_clear) Lock lock = {0};
    if (read_lock(session, &lock, err) < 0)
        return err->code;
    CLEAR(kernel_tally_clear) KernelTally tally = {&lock, kube_now(session->kube)};
    if (visit_given_nodes(session, KUBE_WHOLE, add_node, &tally, err) < 0)
        return err->code;
    kernel_tally_finish(&tally);
    if (tally.held.fault[0])
        fprintf(stderr, "rota: the held kernels cannot be read, which stops every reboot: %s\n",
                tally.held.fault);
    if (given->passed_for)
        keep_the_good(&tally, given->passed_for);

    CLEAR(buffer_clear) Buffer out = {0};
    (given->output == OUTPUT_JSON   ? write_json
     : given->output == OUTPUT_NAME ? write_names
                                    : write_table)(&tally, &out);
    int r = print_text(buffer_text(&out), err);
    return r == -EPIPE ? 0 : r;
}
