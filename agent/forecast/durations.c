#include "forecast/durations.h"

#include "base/text.h"

/* With no cycle to go by. */
#define USUAL_DRAIN (1 * MINUTES)
#define USUAL_BOOT (3 * MINUTES)

enum {
    DRAIN,
    BOOT,
    COOLING,
    PART_COUNT
};

/* Seconds. Negative where there is none. */
typedef struct Medians {
    int of[PART_COUNT];
} Medians;

static int seconds_of(const PastCycle *cycle, int part)
{
    if (cycle->verdict != HEALTH_PASSED || !STORED_PURPOSES[cycle->purpose].of_rollout ||
        (part == COOLING && cycle->canary))
        return -1;
    return part == BOOT
               ? past_cycle_seconds(cycle, PHASE_REBOOTING) + past_cycle_seconds(cycle, PHASE_RESTORING)
               : past_cycle_seconds(cycle, part == DRAIN ? PHASE_DRAINING : PHASE_COOLING);
}

static int compare_ints(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* Over the turns that have `settings`, or with NULL over all. */
static Medians medians_of(const Turn *turns, size_t count, const Settings *settings)
{
    Medians medians;
    size_t most = 1;
    FOR_EACH (turn, turns, count)
        most += turn->node.history.past.count;
    CLEANUP(free) int *samples = xcalloc(most, sizeof(*samples));
    for (int part = 0; part < PART_COUNT; part++) {
        size_t found = 0;
        FOR_EACH (turn, turns, count)
            FOR_EACH (cycle, turn->node.history.past.items, turn->node.history.past.count)
                if ((!settings || turn->settings == settings) && seconds_of(cycle, part) >= 0)
                    samples[found++] = seconds_of(cycle, part);
        qsort(samples, found, sizeof(*samples), compare_ints);
        medians.of[part] = found > 0 ? samples[found / 2] : -1;
    }
    return medians;
}

static Usec first_known(const Medians *const sources[3], int part, Usec fallback)
{
    FOR_EACH (source, sources, 3)
        if ((*source)->of[part] >= 0)
            return (*source)->of[part] * SECONDS;
    return fallback;
}

Durations *estimate_durations(Forecast *forecast)
{
    static const Settings NO_SETTINGS = {0};
    Durations *all = xcalloc(forecast->count + 1, sizeof(*all));
    CLEANUP(free) Medians *pools = xcalloc(forecast->count + 1, sizeof(*pools));
    const Medians fleet = medians_of(forecast->turns, forecast->count, NULL);
    if (fleet.of[BOOT] < 0)
        forecast_note(forecast,
                      "No past cycle is on record, so the times assume a drain of %s and a boot of %s.",
                      duration_text(USUAL_DRAIN).text, duration_text(USUAL_BOOT).text);

    for (size_t i = 0; i < forecast->count; i++) {
        const Turn *turn = &forecast->turns[i];
        const Settings *settings = turn->settings ? turn->settings : &NO_SETTINGS;
        size_t first = 0;
        while (forecast->turns[first].settings != turn->settings)
            first++;
        if (first == i)
            pools[i] = medians_of(forecast->turns, forecast->count, turn->settings);

        const Medians own = medians_of(turn, 1, NULL), *const sources[] = {&own, &pools[first], &fleet};
        Usec delays = settings->drain_delay + settings->reboot_delay;
        all[i] = (Durations){
            usec_max(first_known(sources, DRAIN, USUAL_DRAIN + delays), usec_max(delays, SECONDS)),
            first_known(sources, BOOT, USUAL_BOOT),
            usec_max(first_known(sources, COOLING, 0), settings->lock_release_delay)};
    }
    return all;
}
