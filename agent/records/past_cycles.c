#include "records/past_cycles.h"

#include "base/array.h"
#include "base/text.h"

#define ROLLED_BACK "rolled-back"

const char *past_cycle_verdict(const PastCycle *cycle)
{
    if (cycle->reverted_from.text[0] && cycle->verdict == HEALTH_PASSED)
        return VERDICT_REVERTED;
    return cycle->verdict == HEALTH_NONE ? ROLLED_BACK : health_verdict_name(cycle->verdict);
}

const char *past_cycle_phase_name(const PastCycle *cycle, Phase phase)
{
    return phase_name(phase == PHASE_REBOOTING ? STORED_PURPOSES[cycle->purpose].middle : phase);
}

int past_cycle_seconds(const PastCycle *cycle, Phase phase)
{
    const Usec starts[] = {cycle->started, cycle->committed, cycle->booted, cycle->restored, cycle->ended};
    size_t own = phase - FIRST_TIMED_PHASE;
    for (size_t next = own + 1; starts[own] && next < ARRAY_SIZE(starts); next++)
        if (starts[next])
            return (int)usec_min(usec_max(starts[next] / SECONDS - starts[own] / SECONDS, 0), INT32_MAX);
    return -1;
}

static void add_time(cJSON *json, const char *key, Usec time)
{
    record_add_time(json, key, time - time % SECONDS);
}

cJSON *past_cycle_encode(const PastCycle *cycle)
{
    cJSON *json = json_new_object();
    purpose_encode(json, cycle->purpose);
    add_time(json, "needed", cycle->needed);
    record_add_time(json, "started", cycle->started);
    add_time(json, "ended", cycle->ended);
    record_add_string(json, "verdict", past_cycle_verdict(cycle));
    record_add_string(json, "kernelBefore", cycle->kernel_before.text);
    record_add_string(json, "kernelAfter", cycle->kernel_after.text);
    record_add_string(json, "revertedFrom", cycle->reverted_from.text);
    record_add_string(json, "update", cycle->update.text);
    cJSON *seconds = json_ensure_object(json, "seconds");
    for (Phase phase = FIRST_TIMED_PHASE; phase <= LAST_TIMED_PHASE; phase++)
        if (past_cycle_seconds(cycle, phase) >= 0)
            json_add_int(seconds, past_cycle_phase_name(cycle, phase), past_cycle_seconds(cycle, phase));
    record_add_flag(json, "canary", cycle->canary);
    record_add_string(json, "why", cycle->why);
    record_add_string(json, "cause", cycle->cause);
    return json;
}

/* The phases follow each other, so their lengths give their starts. */
static void decode_phases(RecordReader *reader, PastCycle *cycle)
{
    RecordReader seconds = record_part(reader, "seconds");
    Usec *starts[] = {&cycle->committed, &cycle->booted, &cycle->restored};
    Usec end = cycle->started;
    for (Phase phase = FIRST_TIMED_PHASE; phase < LAST_TIMED_PHASE; phase++) {
        if (!json_member(seconds.root, past_cycle_phase_name(cycle, phase)))
            return;
        end += usec_max(record_integer(&seconds, past_cycle_phase_name(cycle, phase)), 0) * SECONDS;
        if (!cycle->ended || json_member(seconds.root, past_cycle_phase_name(cycle, phase + 1)))
            *starts[phase - FIRST_TIMED_PHASE] = end;
    }
}

static bool decode_cycle(const cJSON *json, PastCycle *cycle)
{
    RecordReader reader = {.root = json, .state = RECORD_OK};
    const char *verdict = record_string(&reader, "verdict");
    *cycle = (PastCycle){.started = record_time(&reader, "started"),
                         .ended = record_time(&reader, "ended") / SECONDS * SECONDS,
                         .needed = record_time(&reader, "needed"),
                         .purpose = purpose_decode(&reader),
                         .verdict = streq(verdict, VERDICT_REVERTED) ? HEALTH_PASSED
                                                                     : health_verdict_from_name(verdict),
                         .canary = record_flag(&reader, "canary"),
                         .kernel_before = record_id(&reader, "kernelBefore"),
                         .kernel_after = record_id(&reader, "kernelAfter"),
                         .update = record_id(&reader, "update"),
                         .reverted_from = record_id(&reader, "revertedFrom")};
    RECORD_TEXT(&reader, "why", cycle->why);
    RECORD_TEXT(&reader, "cause", cycle->cause);
    if (cycle->purpose == PURPOSE_COUNT)
        return false;
    decode_phases(&reader, cycle);
    return reader.state == RECORD_OK && cycle->started && streq(verdict, past_cycle_verdict(cycle));
}

PastCycles past_cycles_decode(const RecordReader *record)
{
    PastCycles cycles = {0};
    PastCycle cycle;
    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(record->root, "cycles"))
        if (decode_cycle(item, &cycle))
            ARRAY_APPEND(cycles.items, cycles.count, cycle);
    return cycles;
}

void past_cycles_encode(cJSON *record, const PastCycles *cycles)
{
    cJSON *array = cycles->count > 0 ? json_add_array(record, "cycles") : NULL;
    FOR_EACH (cycle, cycles->items, cycles->count)
        cJSON_AddItemToArray(array, past_cycle_encode(cycle));
}

PastCycles past_cycles_copy(const PastCycles *cycles)
{
    size_t size = cycles->count * sizeof(*cycles->items);
    return (PastCycles){size > 0 ? memcpy(must(malloc(size)), cycles->items, size) : NULL, cycles->count};
}

void past_cycles_clear(PastCycles *cycles)
{
    free(cycles->items);
    *cycles = (PastCycles){0};
}

PastCycle *past_cycles_find(const PastCycles *cycles, Usec started)
{
    FOR_EACH (cycle, cycles->items, cycles->count)
        if (cycle->started == started)
            return cycle;
    return NULL;
}

static size_t stored_size(const PastCycles *cycles)
{
    CLEANUP(cJSON_Delete) cJSON *record = json_new_object();
    past_cycles_encode(record, cycles);
    CLEANUP(free) char *text = json_print(record);
    return strlen(text);
}

void past_cycles_put(PastCycles *cycles, const PastCycle *cycle)
{
    PastCycle *place = past_cycles_find(cycles, cycle->started);
    if (place)
        *place = *cycle;
    else
        ARRAY_APPEND(cycles->items, cycles->count, *cycle);

    while (cycles->count > 1 && stored_size(cycles) > PAST_CYCLES_SIZE_MAX) {
        size_t oldest = 0;
        for (size_t i = cycles->count - 1; i-- > 0;)
            oldest = cycles->items[i].verdict == HEALTH_NONE ? i : oldest;
        ARRAY_REMOVE(cycles->items, cycles->count, &cycles->items[oldest]);
    }
}
