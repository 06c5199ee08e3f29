/* Making a world from a seed, and running its events in order. */
#include "world.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "calendar/calendar.h"

/* 2026-01-01T00:00:00Z */
#define MIDNIGHT (1767225600 * SECONDS)
#define MACHINES_USUALLY 5
#define EVENTS_MAX 2000000

Usec between(World *world, Usec least, Usec most)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    uint64_t bits = (world->random ^ (world->random >> 32)) * 0xd6e8feb86659fd93U;
    return least + (Usec)((bits ^ (bits >> 32)) % (uint64_t)(most - least + 1));
}

bool chance(World *world, int per_thousand)
{
    return between(world, 0, 999) < per_thousand;
}

void trace_line(const World *world, const Machine *machine, const char *format, ...)
{
    char line[2048];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    printf("%10.3f %-3s %s\n", (double)(world->now - world->start) / SECONDS, machine ? machine->name : "",
           line);
}

Event *after(World *world, Usec delay, Machine *machine, void (*happen)(World *, Machine *, Event *))
{
    Event *event = xcalloc(1, sizeof(*event));
    *event = (Event){.time = world->now + delay, .happen = happen, .machine = machine};

    /* The soonest comes last. */
    size_t at = world->event_count;
    while (at > 0 && world->events[at - 1]->time <= event->time)
        at--;
    return *ARRAY_INSERT(world->events, world->event_count, at, event);
}

static void event_free(Event *event)
{
    if (event->node)
        node_clear(event->node);
    if (event->lock)
        lock_clear(event->lock);
    effect_free(event->effect);
    free(event->node);
    free(event->lock);
    free(event);
}

/* One in `odds` gets `value`. */
static Usec sometimes(World *world, int odds, Usec value)
{
    return between(world, 1, odds) == 1 ? value : 0;
}

static Calendar *choose_calendar(World *world)
{
    Error err;
    Calendar *calendar;
    ASSERT(calendar_new("UTC", &calendar, &err) >= 0);
    if (world->weather.orderly && chance(world, 500))
        ASSERT(calendar_add_window(calendar, "00:20-23:00", &err) >= 0);
    if (world->weather.calm || world->weather.bad_update || world->weather.orderly || !chance(world, 200))
        return calendar;
    const char *const WINDOWS[] = {"00:00-00:02", "00:04-00:07", "00:20-23:00"};
    FOR_EACH (window, WINDOWS, ARRAY_SIZE(WINDOWS))
        ASSERT(calendar_add_window(calendar, *window, &err) >= 0);
    if (chance(world, 20))
        ASSERT(calendar_add_freeze(calendar, "2026-01-01", &err) >= 0);
    return calendar;
}

static void choose_settings(World *world)
{
    static char *one_word[] = {"x", NULL};
    const StrList some = {one_word, 1};
    Settings *s = &world->settings;
    *s = (Settings){.ds_namespace = "kube-system",
                    .lock_annotation = "lock",
                    .reboot_timeout = 4 * MINUTES,
                    .max_consecutive_reboots = 3};
    s->period = (world->weather.nagging ? between(world, 1, 2) : between(world, 20, 120)) * SECONDS;
    s->concurrency.amount =
        chance(world, world->weather.bad_update ? 200 : 500) ? 1 : (int)between(world, 2, CONCURRENCY_MOST);
    s->lock_ttl =
        world->weather.calm || world->weather.orderly
            ? 0
            : sometimes(world, world->weather.bad_update ? 2 : 4, between(world, 90, 300) * SECONDS);
    s->lock_release_delay = sometimes(world, 4, between(world, 1, 200) * SECONDS);
    s->canary_soak = sometimes(world, 5, between(world, 30, 80) * SECONDS);
    s->max_failed_nodes = (int)between(world, 0, 2);
    s->drain_delay = sometimes(world, 5, 10 * SECONDS);
    s->reboot_delay = sometimes(world, 5, 10 * SECONDS);
    s->drain_timeout = chance(world, 500) ? 40 * SECONDS : chance(world, 700) ? DRAIN_TIMEOUT_UNSET : 0;
    s->force_reboot = chance(world, 150);
    s->skip_drain = chance(world, 40);
    s->volume_detach_timeout = sometimes(world, 8, 5 * SECONDS);
    Update bad_update = world->weather.bad_update;
    s->daemonset_ready_timeout = sometimes(world, bad_update ? 1 : 2, 30 * SECONDS);
    if (world->weather.harmless) {
        s->daemonset_ready_timeout = 5 * MINUTES;
        s->lock_ttl = 0;
        s->canary_soak = s->canary_soak ? 4 * MINUTES : 0;
        s->health_checks.count = chance(world, 300);
    }
    s->verify_timeout = 1 * MINUTES;
    s->stall_after = sometimes(world, 2, 2 * MINUTES);
    s->reboot_method = chance(world, 200) ? REBOOT_COMMAND : REBOOT_SYSTEMD;
    s->require_approval = !bad_update && !world->weather.orderly && chance(world, 100);
    s->annotate_nodes = chance(world, 100);
    s->exclude_from_load_balancers = chance(world, 100);
    s->prefer_no_schedule_taint = chance(world, 100) ? TAINT : NULL;
    s->topology_key = !world->weather.kured && !bad_update && chance(world, 150) ? ZONE_KEY : NULL;
    s->max_unavailable.amount = bad_update ? 0 : (int)sometimes(world, 8, 2);
    s->blocking_queries = chance(world, 200) ? some : (StrList){0};
    s->prometheus_digest = (int)s->blocking_queries.count;
    s->blocking_pod_selectors = chance(world, 100) ? some : (StrList){0};
    if (bad_update == UPDATE_FAILS_HOOK || chance(world, world->weather.nagging ? 500 : 250))
        FOR_EACH (hook, s->hooks, HOOK_COUNT)
            hook->command = some;
    s->alertmanager.url = chance(world, 200) ? "x" : NULL;
    s->silence_duration = 30 * MINUTES;
    strmap_set(&s->pre_reboot_labels, LABEL, LABEL_DURING);
    if (chance(world, 300))
        strmap_set(&s->post_reboot_labels, LABEL_AFTER_REBOOT, "yes");
    s->calendar = choose_calendar(world);
    s->trial_boot = !world->weather.kured && world->weather.releases == ONE_RELEASE &&
                    bad_update != UPDATE_KEEPS_OLD_KERNEL && chance(world, 250);
    if (!world->weather.apps)
        return;
    /* Each of these would take a node down with its pods on it, or two at once without the lock's order. */
    s->skip_drain = s->force_reboot = s->require_approval = false;
    s->lock_ttl = 0;
    s->replica_ready_timeout = 5 * MINUTES;
    s->drain_timeout = s->drain_timeout > 0 ? 4 * MINUTES : s->drain_timeout;
}

static void choose_weather(World *world)
{
    Weather *weather = &world->weather;
    weather->calm = chance(world, 100);
    weather->crash = (int)between(world, 0, 60);
    weather->large = chance(world, 400);
    if (weather->calm)
        return;
    weather->lost = (int)sometimes(world, 2, 60);
    weather->late = (int)sometimes(world, 2, 40);
    weather->nagging = chance(world, 10);
    weather->orderly = !weather->nagging && chance(world, 20);
    if (weather->nagging || weather->orderly) {
        *weather =
            (Weather){.nagging = weather->nagging, .orderly = weather->orderly, .pools = chance(world, 500)};
        return;
    }
    weather->refused = (int)sometimes(world, 3, 40);
    weather->slow = chance(world, 200);
    weather->stale = chance(world, 400);
    weather->bad_update = (Update)sometimes(world, 4, between(world, UPDATE_GOOD + 1, UPDATE_COUNT - 1));
    weather->apps = weather->bad_update ? weather->bad_update == UPDATE_BREAKS_APPS : chance(world, 60);
    weather->harmless = !weather->bad_update && (weather->apps || chance(world, 200));
    weather->pools = weather->bad_update && chance(world, 250);
    if (weather->bad_update || weather->apps)
        return;
    weather->meddling = (int)between(world, 0, 100);
    weather->kured = chance(world, 150);
    weather->pools = !weather->kured && chance(world, 250);
    weather->queue_refused = !weather->pools && chance(world, 50);
    if (!weather->kured && chance(world, 200))
        weather->releases = chance(world, 500) ? RELEASES_APART : RELEASES_OVERLAP;
    weather->shared =
        !weather->kured && weather->releases == ONE_RELEASE && !weather->harmless && chance(world, 350);
    weather->leases = weather->shared && chance(world, 400);
    /* Only an agent that nothing disturbs is sure to notice its node's removal. */
    if (weather->shared && chance(world, 250))
        *weather = (Weather){.shared = true, .leases = weather->leases, .pools = weather->pools};
}

/* On top of the other weather and settings. */
static void choose_installs(World *world)
{
    Weather *weather = &world->weather;
    Settings *s = &world->settings;
    weather->installs = world->seed % 7 < 2 && !weather->bad_update && !weather->kured && !weather->orderly &&
                        weather->releases == ONE_RELEASE;
    if (!weather->installs)
        return;
    s->update_preset = UPDATE_PRESET_APT;
    s->update_period = between(world, 1, 4) * MINUTES;
    if (!s->canary_soak && chance(world, 500))
        s->canary_soak = weather->harmless ? 4 * MINUTES : 1 * MINUTES;
    if (weather->calm || weather->harmless || weather->nagging || weather->shared || !chance(world, 200))
        return;
    weather->bad_package = chance(world, 500) ? PACKAGE_FAILS : PACKAGE_BREAKS_POD;
    weather->meddling = 0;
    s->daemonset_ready_timeout = 30 * SECONDS;
    s->require_approval = false;
}

static World world_begin(uint64_t seed, Totals *totals)
{
    return (World){.seed = seed,
                   .random = seed * 0x9e3779b97f4a7c15U,
                   .totals = totals,
                   .now = MIDNIGHT,
                   .start = MIDNIGHT,
                   .releases = {{"rota"}, {"second"}}};
}

static void world_populate(World *world, size_t count)
{
    FOR_EACH (release, world->releases, RELEASES)
        api_lock_changed(world, release);
    world->machines = xcalloc(count, sizeof(*world->machines));
    world->count = count;
    FOR_EACH (machine, world->machines, count)
        machine_create(world, machine);
}

static void world_create(World *world)
{
    choose_weather(world);
    choose_settings(world);
    choose_installs(world);
    const Settings *s = &world->settings;
    TRACE(world, NULL,
          "seed %" PRIu64
          ": concurrency %d, period %s, TTL %s, release delay %s, drain timeout %s, at most %d failed",
          world->seed, s->concurrency.amount, duration_text(s->period).text, duration_text(s->lock_ttl).text,
          duration_text(s->lock_release_delay).text,
          s->drain_timeout < 0 ? "unset" : duration_text(s->drain_timeout).text, s->max_failed_nodes);

    /* A bad update finds one more node than P7 lets it reach. */
    const Weather *weather = &world->weather;
    Usec most =
        weather->orderly || (!weather->nagging && chance(world, 10)) ? MACHINES_MOST : MACHINES_USUALLY;
    world_populate(world, (size_t)(weather->bad_update || weather->bad_package
                                       ? usec_max(updates_bound(world), s->concurrency.amount) + 1
                                       : between(world, 1, most)));
    if (weather->installs)
        installs_publish(world);
    if (weather->apps)
        apps_create(world);
    if (weather->orderly)
        turns_stage(world);
    Usec storm = between(world, 1, 6) * MINUTES * (chance(world, 100) ? 8 : weather->installs ? 3 : 1);
    after(world,
          weather->orderly                                                  ? 60 * MINUTES
          : weather->nagging || weather->bad_update || weather->bad_package ? 40 * MINUTES
                                                                            : storm,
          NULL, healing_begin);
    if (weather->harmless)
        after(world, between(world, 0, 1 * MINUTES), NULL, life_goes_on);
    if (weather->shared)
        after(world, 0, NULL, sharing_goes_on);
    after(world, 0, NULL, world->weather.nagging ? faults_nag : faults_continue);
}

static void world_clear(World *world)
{
    FOR_EACH (event, world->events, world->event_count)
        event_free(*event);
    free(world->events);
    FOR_EACH (machine, world->machines, world->count) {
        agents_stop(machine);
        node_clear(&machine->node);
    }
    free(world->machines);
    apps_clear(world);
    FOR_EACH (release, world->releases, RELEASES)
        lock_clear(&release->lock);
    strmap_clear(&world->settings.post_reboot_labels);
    strmap_clear(&world->settings.pre_reboot_labels);
    calendar_free(world->settings.calendar);
}

static void world_advance(World *world)
{
    Agent *sleeper = NULL;
    Usec next = world->event_count > 0 ? world->events[world->event_count - 1]->time : NEVER;
    FOR_EACH (machine, world->machines, world->count)
        FOR_EACH (agent, machine->agents, RELEASES)
            if (agent->cycle && agent->wake_at < next) {
                next = agent->wake_at;
                sleeper = agent;
            }
    ASSERT(next != NEVER);
    /* No two things happen in the same microsecond. */
    world->now = usec_max(next, world->now + 1);
    promises_observe(world);

    if (sleeper) {
        agent_step(world, sleeper);
        return;
    }
    Event *event = world->events[--world->event_count];
    if (!event->life || event->life == event->agent->life)
        event->happen(world, event->machine, event);
    event_free(event);
}

bool world_run(uint64_t seed, bool tracing, Totals *totals)
{
    CLEAR(world_clear) World world = world_begin(seed, totals);
    world.tracing = tracing;
    world_create(&world);

    for (int events = 0; !world.breach[0]; events++) {
        world_advance(&world);
        if (world.healed_at && progress_observe(&world))
            break;
        if (events > EVENTS_MAX)
            breach(&world, NULL, "P5: the cluster never comes to rest");
    }
    totals->time += world.now - world.start;
    return !world.breach[0];
}
