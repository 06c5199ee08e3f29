#include "cli/verbs/plan/output.h"

#include "calendar/calendar.h"
#include "cli/terminal/json_fields.h"
#include "cli/terminal/table.h"

/* For each node, unless the output is wide. */
#define PODS_SHOWN 3
#define OBSTACLES_SHOWN 5

static const char *pool_of(const Turn *turn)
{
    return turn->settings ? turn->settings->pool : NULL;
}

/* To the minute, in the zone of the node's windows. */
static TimeText local_time(const Turn *turn, Usec time)
{
    return turn->settings ? calendar_time_text(turn->settings->calendar, time - time % MINUTES)
                          : time_text_seconds(time);
}

static void add_turn(cJSON *json, const Turn *turn, Usec now)
{
    json_add_string(json, "name", turn->node.name);
    add_text_or_null(json, "pool", pool_of(turn));
    json_add_string(json, "purpose", STORED_PURPOSES[turn->purpose].name);
    add_time_or_null(json, "start", turn->start);
    add_time_or_null(json, "end", turn->end);
    json_add_bool(json, "canFinish", turn_can_finish(turn));
    json_add_bool(json, "canary", turn->canary);
    json_add_bool(json, "urgent", node_steering(&turn->node, KEY_REQUESTED, now).urgent);
    add_pending_update_or_null(json, "update",
                               turn->purpose == PURPOSE_UPDATE ? &turn->node.update : &(PendingUpdate){0});
    add_texts(json, "pods", &turn->pods);
    cJSON *obstacles = json_add_array(json, "obstacles");
    FOR_EACH (obstacle, turn->obstacles, turn->obstacle_count) {
        cJSON *item = json_append_object(obstacles);
        json_add_string(item, "kind", obstacle->kind);
        json_add_string(item, "message", obstacle->text);
        json_add_bool(item, "blocks", obstacle->final);
    }
}

static void write_json(const Forecast *forecast, const Tryout *tryout, Buffer *out)
{
    CLEANUP(cJSON_Delete) cJSON *root = json_new_object();
    cJSON *nodes = json_add_array(root, "nodes");
    const char *cluster = NULL;
    FOR_EACH (turn, forecast->turns, forecast->count)
        cluster = turn->settings ? turn->settings->cluster_name : cluster;
    FOR_EACH (turn, forecast->order, forecast->order_count)
        add_turn(json_append_object(nodes), *turn, forecast->now);
    add_texts(root, "notes", &forecast->notes);
    add_time_or_null(root, "end", forecast->end);
    add_time_or_null(root, "windowCloses", forecast->window_closes);
    json_add_bool(root, "fitsWindow", forecast->fits);
    add_text_or_null(root, "cluster", cluster);
    tryout_add_json(tryout, root);
    add_json_line(out, root);
}

static void add_row(Table *table, const Forecast *forecast, const Turn *turn, bool pools)
{
    char pods[MESSAGE_SIZE] = "";
    FOR_EACH (pod, turn->pods.items, (size_t)usec_min((Usec)turn->pods.count, PODS_SHOWN))
        TEXT_LIST_ADD(pods, *pod);
    if (turn->pods.count > PODS_SHOWN)
        TEXT_FORMAT(pods, "%s and %zu more", pods, turn->pods.count - PODS_SHOWN);

    table_add_row(table);
    table_add_cell(table, "%zu", turn->place);
    table_add_cell(table, "%s", turn->node.name);
    if (pools)
        table_add_cell(table, "%s", or_dash(pool_of(turn)));
    table_add_cell(table, "%s%s%s%s%s",
                   !turn->start                  ? "-"
                   : turn->start < forecast->now ? "under way"
                                                 : local_time(turn, turn->start).text,
                   node_steering(&turn->node, KEY_REQUESTED, forecast->now).urgent ? ", urgent" : "",
                   turn->canary ? ", canary" : "", turn->purpose == PURPOSE_REBOOT ? "" : ", ",
                   turn->purpose == PURPOSE_REBOOT ? "" : STORED_PURPOSES[turn->purpose].name);
    table_add_cell(table, "%s", or_dash(pods));
}

/* A row of one cell runs on, below the node's. */
PRINTF(2) static void add_remark(Table *table, const char *format, ...)
{
    char line[MESSAGE_SIZE + 32];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    table_add_row(table);
    table_add_cell(table, "         %s", line);
}

static void add_remarks(Table *table, const Turn *turn, bool wide)
{
    size_t shown = 0;
    if (turn->purpose == PURPOSE_UPDATE) {
        char update[MESSAGE_SIZE];
        pending_update_describe(&turn->node.update, update, wide ? sizeof(update) : WHY_SIZE);
        add_remark(table, "installs %s", turn->node.record.update.text[0] ? turn->node.record.why : update);
    }
    for (int final = 1; final >= 0; final--)
        FOR_EACH (obstacle, turn->obstacles, turn->obstacle_count)
            if (obstacle->final == final && (wide || shown < OBSTACLES_SHOWN)) {
                add_remark(table, "%s%s", final ? "STUCK: " : "", obstacle->text);
                shown++;
            }
    if (shown < turn->obstacle_count)
        add_remark(table, "and %zu more, which -o wide shows", turn->obstacle_count - shown);
    if (wide && turn->pods.count > PODS_SHOWN)
        FOR_EACH (pod, turn->pods.items, turn->pods.count)
            add_remark(table, "moves pod %s", *pod);
}

static void write_conclusion(const Forecast *forecast, Buffer *out)
{
    const Turn *last = NULL;
    size_t stuck = 0;
    FOR_EACH (turn, forecast->order, forecast->order_count) {
        last = (*turn)->end == forecast->end ? *turn : last;
        stuck += !turn_can_finish(*turn);
    }
    char window[200] = "";
    if (forecast->tightest)
        TEXT_FORMAT(window, " It %s in the window, which closes at %s.",
                    forecast->fits ? "fits" : "does not fit",
                    calendar_time_text(forecast->tightest->settings->calendar, forecast->window_closes).text);
    if (stuck > 0)
        add_line(out, 0, "%zu of %zu nodes cannot finish as things stand.", stuck, forecast->order_count);
    if (last && forecast->end)
        add_line(out, 0, "%s should finish at %s.%s",
                 stuck > 0 ? "Apart from that, the rollout" : "The rollout",
                 local_time(last, forecast->end + MINUTES - 1).text, window);
}

static void write_table(const Forecast *forecast, bool wide, Buffer *out)
{
    bool pools = false;
    FOR_EACH (turn, forecast->order, forecast->order_count)
        pools |= pool_of(*turn) != NULL;
    const char *const heading[] = {"PLACE", "NODE", pools ? "POOL" : NULL, "START", "PODS THAT MOVE"};
    CLEAR(table_clear) Table table = {0};
    table_add_heading(&table, heading, ARRAY_SIZE(heading));
    FOR_EACH (turn, forecast->order, forecast->order_count) {
        add_row(&table, forecast, *turn, pools);
        add_remarks(&table, *turn, wide);
    }
    table_write(&table, 0, out);

    buffer_add_text(out, "\n");
    FOR_EACH (note, forecast->notes.items, forecast->notes.count)
        add_line(out, 0, "%s", *note);
    write_conclusion(forecast, out);
}

void plan_write(const Forecast *forecast, const Tryout *tryout, Output output, Buffer *out)
{
    if (output == OUTPUT_JSON) {
        write_json(forecast, tryout, out);
        return;
    }
    tryout_write_text(tryout, out);
    if (forecast->order_count == 0)
        buffer_add_text(
            out, "No node needs a reboot. --all shows what would happen if every one with an agent did.\n");
    else
        write_table(forecast, output == OUTPUT_WIDE, out);
}
