/* sim_crowd NODES HANDOFFS FAN_OUT_MICROSECONDS
 *
 * What a handoff costs when a whole fleet waits and nothing fails. The API server takes the fan-out time
 * to tell each watcher of a write. Prints means for each handoff, and its median time, as JSON. */
#include <stdio.h>

#include "calendar/calendar.h"
#include "world.h"

/* By then every waiter has had its first look at the gates. */
#define WARM_UP_HANDOFFS 2

static int compare_times(const void *a, const void *b)
{
    return (*(const Usec *)a > *(const Usec *)b) - (*(const Usec *)a < *(const Usec *)b);
}

static Usec run_one_handoff(World *world)
{
    for (Usec last = world->cordoned_at; world->cordoned_at == last;)
        world_advance(world);
    ASSERT(!world->breach[0]);
    return world->cordoned_at - world->uncordoned_at;
}

int main(int argc, char **argv)
{
    long nodes = argc == 4 ? strtol(argv[1], NULL, 10) : 0, handoffs = nodes ? strtol(argv[2], NULL, 10) : 0;
    if (handoffs < 1 || nodes <= handoffs + WARM_UP_HANDOFFS || nodes > 10000) {
        fprintf(stderr,
                "usage: sim_crowd NODES HANDOFFS FAN_OUT_MICROSECONDS, with more nodes than handoffs\n");
        return 2;
    }

    Error err;
    Totals totals = {0};
    CLEAR(world_clear) World world = world_begin(1, &totals);
    world.settings = (Settings){.ds_namespace = "kube-system",

                                .lock_annotation = "lock",
                                .period = 1 * MINUTES,
                                .concurrency = 1,
                                .reboot_timeout = 30 * MINUTES,
                                .blocking_queries.count = 1};
    ASSERT(calendar_new("UTC", &world.settings.calendar, &err) >= 0);
    strmap_set(&world.settings.pre_reboot_labels, LABEL, LABEL_DURING);
    world.healed_at = world.now;
    world.fan_out = strtol(argv[3], NULL, 10) * nodes;
    world_populate(&world, (size_t)nodes);
    FOR_EACH (machine, world.machines, world.count)
        machine_set_sentinel(&world, machine, true);

    for (int i = 0; i < WARM_UP_HANDOFFS; i++)
        run_one_handoff(&world);
    totals = (Totals){0};
    CLEANUP(free) Usec *times = xcalloc((size_t)handoffs, sizeof(*times));
    FOR_EACH (time, times, (size_t)handoffs)
        *time = run_one_handoff(&world);

    qsort(times, (size_t)handoffs, sizeof(*times), compare_times);
    Usec median = times[handoffs / 2];
    double count = (double)handoffs;
    printf("{\"seconds\":%.3f,\"failed_writes\":%.2f,\"queries\":%.2f,\"watch_events\":%.0f}\n",
           (double)median / SECONDS, (double)totals.lock_conflicts / count, (double)totals.queries / count,
           (double)totals.lock_events / count);
    return EXIT_SUCCESS;
}
