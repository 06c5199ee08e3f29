#include "forecast/forecast.h"

#include "base/array.h"
#include "base/text.h"

void forecast_add_node(Forecast *forecast, const Node *node, bool selected)
{
    ARRAY_APPEND(forecast->turns, forecast->count, (Turn){.node = node_copy(node), .selected = selected});
}

static int compare_turns(const void *a, const void *b)
{
    return strcmp(((const Turn *)a)->node.name, ((const Turn *)b)->node.name);
}

void forecast_sort(Forecast *forecast)
{
    if (forecast->count > 0)
        qsort(forecast->turns, forecast->count, sizeof(*forecast->turns), compare_turns);
}

static int compare_name_with_turn(const void *name, const void *turn)
{
    return strcmp(name, ((const Turn *)turn)->node.name);
}

Turn *forecast_find(const Forecast *forecast, const char *name)
{
    return forecast->count > 0 ? bsearch(name, forecast->turns, forecast->count, sizeof(*forecast->turns),
                                         compare_name_with_turn)
                               : NULL;
}

void forecast_note(Forecast *forecast, const char *format, ...)
{
    char line[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    if (!strlist_has(&forecast->notes, line))
        strlist_add(&forecast->notes, line);
}

void forecast_clear(Forecast *forecast)
{
    FOR_EACH (turn, forecast->turns, forecast->count) {
        node_clear(&turn->node);
        node_traits_clear(&turn->traits);
        free(turn->agent_problem);
        free(turn->overruled);
        turn_drop_drain(turn);
        strlist_clear(&turn->pods);
        FOR_EACH (obstacle, turn->obstacles, turn->obstacle_count)
            free(obstacle->text);
        free(turn->obstacles);
    }
    free(forecast->turns);
    free(forecast->order);
    free(forecast->lock_name);
    lock_clear(&forecast->lock);
    strlist_clear(&forecast->notes);
    strmap_clear(&forecast->tools);
}

void turn_add_obstacle(Turn *turn, const char *kind, Severity severity, const char *format, ...)
{
    char line[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    turn->blocked |= severity == CANNOT_START;
    FOR_EACH (obstacle, turn->obstacles, turn->obstacle_count)
        if (streq(obstacle->text, line)) {
            obstacle->final |= severity != MAY_FINISH;
            return;
        }
    ARRAY_APPEND(turn->obstacles, turn->obstacle_count,
                 (Obstacle){kind, xstrdup(line), severity != MAY_FINISH});
}

void turn_note_downtime(Turn *turn, const char *workload)
{
    turn_add_obstacle(turn, "downtime", MAY_FINISH,
                      "%s will have no Ready replica on another node, and will be down", workload);
}

bool turn_has_obstacle(const Turn *turn, const char *kind)
{
    FOR_EACH (obstacle, turn->obstacles, turn->obstacle_count)
        if (streq(obstacle->kind, kind))
            return true;
    return false;
}

bool turn_can_finish(const Turn *turn)
{
    FOR_EACH (obstacle, turn->obstacles, turn->obstacle_count)
        if (obstacle->final)
            return false;
    return true;
}

void turn_drop_drain(Turn *turn)
{
    if (turn->drain)
        worklist_clear(turn->drain);
    free(TAKE(turn->drain));
}

Usec time_until_rollback(const Settings *settings, Usec usually)
{
    return settings->drain_timeout == DRAIN_TIMEOUT_UNSET ? usually
           : settings->drain_timeout > 0                  ? settings->drain_timeout
                                                          : NEVER;
}
