#include "cli/verbs/status/fleet.h"

#include "base/array.h"
#include "base/text.h"
#include "cycle/core/status.h"

static void row_clear(FleetRow *row)
{
    free(row->name);
    free(row->reason);
    free(row->message);
    strmap_clear(&row->labels);
    strmap_clear(&row->annotations);
}

static int compare_name_with_row(const void *name, const void *row)
{
    return strcmp(name, ((const FleetRow *)row)->name);
}

static size_t position(const Fleet *fleet, const char *name)
{
    return ARRAY_POSITION(fleet->rows, fleet->count, name, compare_name_with_row);
}

void fleet_remove_node(Fleet *fleet, const char *name)
{
    size_t at = position(fleet, name);
    queue_remove(&fleet->queue, name);
    if (at == fleet->count || !streq(fleet->rows[at].name, name))
        return;
    row_clear(&fleet->rows[at]);
    ARRAY_REMOVE(fleet->rows, fleet->count, &fleet->rows[at]);
}

static StrMap steering_keys(const StrMap *all)
{
    static const char *const KEYS[] = {KEY_HOLD, KEY_APPROVED, KEY_REQUESTED, KEY_MAINTENANCE};
    StrMap kept = {0};
    FOR_EACH (key, KEYS, ARRAY_SIZE(KEYS))
        if (strmap_has(all, *key))
            strmap_set(&kept, *key, strmap_get(all, *key));
    return kept;
}

void fleet_set_node(Fleet *fleet, const Node *node)
{
    fleet_remove_node(fleet, node->name);
    queue_put(&fleet->queue, node, fleet->lock_name);
    const Condition *condition = &node->condition;
    bool reported = condition->required != ANSWER_NONE;
    bool needed = condition->required == ANSWER_YES || node->ticket.state == RECORD_OK;
    const Trial *trial = &node->history.trial;
    FleetRow row = {
        .name = xstrdup(node->name),
        .reason = xstrdup(reported ? condition->reason : NULL),
        .message = xstrdup(reported ? condition->message : NULL),
        .since = condition->reason_since,
        .needed_since = needed ? node_needed_since(node, condition->required_since) : 0,
        .last_reboot = node->history.last_reboot,
        .pool = node->record.state == RECORD_OK   ? node->record.pool
                : node->ticket.state == RECORD_OK ? node->ticket.spec.pool
                                                  : node->history.health.pool,
        .kernel = node->kernel,
        .expected_kernel = node->record.state == RECORD_OK || needed ? *node_expected_kernel(node)
                                                                     : node->history.health.expected_kernel,
        .update = node->update,
        .probation_ends = node_is_on_probation(node) ? node->history.health.probation_ends : 0,
        .doubted = node_is_on_probation(node) && node->history.health.doubted,
        .verdict = history_verdict_name(&node->history),
        .pending = node->history.health.verdict == HEALTH_PENDING,
        .reverted_from = id_from(trial->state == TRIAL_REVERTED ? trial->kernel.text : NULL),
        .labels = steering_keys(&node->labels),
        .annotations = steering_keys(&node->annotations),
        .selected = arguments_select(fleet->given, node),
        .ready = node->ready,
        .cordoned = node->unschedulable,
        .in_cycle = node_is_in_cycle(node),
        .down = node_is_down_for_reboot(node) || node_is_in_maintenance(node),
        .for_maintenance =
            node->record.purpose == PURPOSE_MAINTENANCE || node_steering(node, KEY_MAINTENANCE, 0).set,
        .for_update = node->record.update.text[0] || node->ticket.update.text[0] ||
                      (node->history.health.update.text[0] && !needed),
        .handed_back = node_is_handed_back(node),
    };
    row.update.lock = NULL;
    ARRAY_INSERT(fleet->rows, fleet->count, position(fleet, node->name), row);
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
    agents_clear(&fleet->agents);
    lock_clear(&fleet->lock);
    free(fleet->lock_name);
}

/* The place of each row in the queue, from 1, or 0 for none. The caller frees it. */
static size_t *places_of_rows(const Fleet *fleet, const Order *order)
{
    size_t *places = xcalloc(fleet->count + 1, sizeof(*places));
    for (size_t i = 0; i < order->count; i++)
        places[position(fleet, order->places[i].entry->name)] = i + 1;
    return places;
}

static Standing standing_of(const Fleet *fleet, const FleetRow *row, Usec now)
{
    Standing standing = {.row = row,
                         .state = STATE_NO_AGENT,
                         .hold = steering_read(&row->labels, &row->annotations, KEY_HOLD, now),
                         .approval = steering_read(&row->labels, &row->annotations, KEY_APPROVED, now),
                         .request = steering_read(&row->labels, &row->annotations, KEY_REQUESTED, now),
                         .maintenance = steering_read(&row->labels, &row->annotations, KEY_MAINTENANCE, now)};
    char cause[400];
    if (!row->reason) {
        bool has_pod = agents_find(&fleet->agents, row->name) &&
                       agent_is_gone(&fleet->agents, row->name, row->ready, cause, sizeof(cause));
        standing.why = xstrdup(has_pod ? cause : "no agent has reported from this node");
    } else if (!row->down && agent_is_gone(&fleet->agents, row->name, row->ready, cause, sizeof(cause))) {
        standing.why = xasprintf("%s; it last said %s%s%s", cause, row->reason, row->message[0] ? ": " : "",
                                 row->message);
    } else {
        standing.state = row->reason;
        bool unseen = row->handed_back && streq(row->reason, reason_name(REASON_MAINTENANCE));
        standing.why =
            xstrdup(unseen ? "the node is handed back, and its agent has yet to run" : row->message);
    }
    return standing;
}

static void add_to_totals(Overview *overview, const char *state)
{
    Total *total = overview->totals;
    while (total->state && !streq(total->state, state))
        total++;
    overview->total_count += !total->state;
    Total grown = {state, total->count + 1};
    for (; total > overview->totals && total[-1].count < grown.count; total--)
        total[0] = total[-1];
    *total = grown;
}

Overview overview_of(const Fleet *fleet, Usec now)
{
    Overview overview = {.now = now,
                         .order = order_of(&fleet->queue, &fleet->lock, now),
                         .nodes = xcalloc(fleet->count + 1, sizeof(*overview.nodes)),
                         .totals = xcalloc(fleet->count + 1, sizeof(*overview.totals))};
    CLEANUP(free) size_t *places = places_of_rows(fleet, &overview.order);
    FOR_EACH (row, fleet->rows, fleet->count) {
        if (!row->selected)
            continue;
        Standing *standing = &overview.nodes[overview.count++];
        *standing = standing_of(fleet, row, now);
        standing->place = places[row - fleet->rows];
        add_to_totals(&overview, standing->state);
    }
    return overview;
}

void overview_clear(Overview *overview)
{
    FOR_EACH (standing, overview->nodes, overview->count)
        free(standing->why);
    free(overview->nodes);
    free(overview->totals);
    order_clear(&overview->order);
}
