/* sim [--first=SEED] [--count=N]   runs seeds, and prints the trace of the first that breaks a promise
 * sim --replay=SEED                prints the trace of one */
#include <inttypes.h>
#include <stdio.h>

#include "world.h"

static bool read_number(const char *word, const char *flag, uint64_t *ret)
{
    char *end;
    const char *digits = after_prefix(word, flag);
    if (is_empty(digits))
        return false;
    *ret = strtoull(digits, &end, 10);
    return !*end;
}

static void print_totals(const Totals *totals)
{
    const uint64_t *events = totals->events;
    printf("%" PRId64 " simulated hours, %" PRIu64 " steps, %" PRIu64 " crashes, %" PRIu64
           " other faults, %" PRIu64 " refusals\n",
           totals->time / HOURS, totals->steps, totals->crashes, totals->faults, totals->refusals);
    printf("%" PRIu64 " reboots, %" PRIu64 " cycles cancelled, %" PRIu64 " failed, %" PRIu64
           " slots reclaimed, %" PRIu64 " halts, %" PRIu64 " loops stopped, %" PRIu64 " stalls\n",
           totals->reboots, events[EVENT_CANCELLED], events[EVENT_FAILED], events[EVENT_SLOT_RECLAIMED],
           events[EVENT_HALTED], events[EVENT_REBOOT_LOOP], events[EVENT_STALLED]);
    printf("%" PRIu64 " nodes passed, %" PRIu64 " failed, %" PRIu64 " recovered\n",
           totals->verdicts[HEALTH_PASSED], totals->verdicts[HEALTH_FAILED],
           totals->verdicts[HEALTH_RECOVERED]);
    printf("%" PRIu64 " nodes maintained, %" PRIu64 " removed, %" PRIu64
           " of them after their commit, %" PRIu64 " runs of another tool, %" PRIu64 " Leases\n",
           totals->maintained, totals->removed, totals->removed_in_cycle, totals->tool_runs,
           totals->leases_taken);
    printf("%" PRIu64 " kernels held, %" PRIu64 " trials, and back from them: %" PRIu64
           " by a panic, %" PRIu64 " by the timer, %" PRIu64 " after a drain, %" PRIu64
           " while still cordoned\n",
           totals->kernels_held, totals->trials, totals->returns_by_panic, totals->returns_by_timer,
           totals->returns_by_drain, totals->returns_while_cordoned);
    printf("%" PRIu64 " installs: %" PRIu64 " failed, %" PRIu64 " outlived their agent, %" PRIu64
           " were repaired after a power cut; %" PRIu64 " more changed nothing\n",
           totals->installs, totals->installs_failed, totals->installs_found_again, totals->installs_repaired,
           totals->installs_untouched);
    printf("%" PRIu64 " reboots after an install, %" PRIu64 " put off, %" PRIu64 " bad packages held\n",
           totals->reboots_after_installs, totals->reboots_put_off, totals->bad_packages_held);
    printf("%" PRIu64 " turns checked for their order, %" PRIu64 " coordinators lost\n",
           totals->turns_in_order, totals->coordinators_lost);
    printf("%" PRIu64 " reboots and %" PRIu64 " outages that could fail no node, %" PRIu64
           " reboots beyond P7's bound because no pod had landed on an updated node\n",
           totals->harmless_reboots, totals->outages, totals->updates_untested);
    printf("%" PRIu64 " waits for a replica, %" PRIu64 " drains that could not finish, %" PRIu64
           " of them for a replica that did not start, %" PRIu64 " outages that no wait would have spared\n",
           totals->replicas_spared, totals->impossible_drains, totals->repairs_awaited,
           totals->unavoidable_outages);
}

/* Promises that hold because nothing happened would prove nothing. */
static bool reached_everything(const Totals *totals)
{
    FOR_EACH (count, totals->events, EVENT_COUNT)
        if (*count == 0)
            return false;
    for (Update update = UPDATE_GOOD + 1; update < UPDATE_COUNT; update++)
        for (int concurrency = 0; concurrency < CONCURRENCY_MOST; concurrency++) {
            const uint64_t *played = totals->updates_played[update][concurrency];
            if (!totals->updates_at_bound[update][concurrency] || !played[false] || !played[true] ||
                !totals->canaries_failed[update]) {
                printf("bad update %d was not played in full at concurrency %d\n", update, concurrency + 1);
                return false;
            }
        }
    return totals->turns_in_order > 0 && totals->coordinators_lost > 0 && totals->outages > 0 &&
           totals->replicas_spared > 0 && totals->impossible_drains > totals->repairs_awaited &&
           totals->repairs_awaited > 0 && totals->removed_in_cycle > 0 && totals->leases_taken > 0 &&
           totals->unavoidable_outages > 0 && totals->returns_by_panic > 0 && totals->returns_by_timer > 0 &&
           totals->returns_by_drain > 0 && totals->returns_while_cordoned > 0 &&
           totals->installs_failed > 0 && totals->installs_repaired > 0 && totals->installs_untouched > 0 &&
           totals->reboots_after_installs > 0 && totals->reboots_put_off > 0 && totals->bad_packages_held > 0;
}

int main(int argc, char **argv)
{
    uint64_t first = 1, count = 10000, replay = 0;
    for (int i = 1; i < argc; i++)
        if (!read_number(argv[i], "--first=", &first) && !read_number(argv[i], "--count=", &count) &&
            !read_number(argv[i], "--replay=", &replay)) {
            fprintf(stderr, "usage: sim [--first=SEED] [--count=N] | --replay=SEED\n");
            return 2;
        }

    Totals totals = {0};
    if (replay)
        return world_run(replay, true, &totals) ? EXIT_SUCCESS : EXIT_FAILURE;

    printf("seeds %" PRIu64 " to %" PRIu64 "\n", first, first + count - 1);
    for (uint64_t seed = first; seed < first + count; seed++)
        if (!world_run(seed, false, &totals)) {
            world_run(seed, true, &totals);
            printf("seed %" PRIu64 " failed; see it again with --replay=%" PRIu64 "\n", seed, seed);
            return EXIT_FAILURE;
        }
    print_totals(&totals);
    if (count >= 5000 && !reached_everything(&totals)) {
        puts("some kind of event never happened, or some bad update never went as far as P7 allows");
        return EXIT_FAILURE;
    }
    puts("every promise was kept");
    return EXIT_SUCCESS;
}
