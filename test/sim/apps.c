/* Applications, with their controllers, the scheduler and their budgets. */
#include "world.h"

#define TICK (500 * MILLISECONDS)
#define SCHEDULER_BACK_OFF_MOST (10 * SECONDS)
#define GRACE_PERIOD (30 * SECONDS)

bool app_pod_is_ready(const World *world, const App *app, const AppPod *pod)
{
    return pod->number && pod->machine && !pod->deletion_time && !pod->has_bad_revision &&
           pod->machine->runs != UPDATE_BREAKS_APPS && world->now >= pod->scheduled + app->starts_in;
}

static bool fits(const App *app, const Machine *machine)
{
    if (app->apart)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->number && pod->machine == machine)
                return false;
    return !machine->node.unschedulable;
}

/* Lower is better: the emptiest node, and one with a taint only if there is no other. */
static int score(const Machine *machine)
{
    return machine->pods + (node_has_taint(&machine->node, KEY_UNHEALTHY) ? APPS * APP_PODS_MOST : 0);
}

static Machine *find_place(const World *world, const App *app, size_t first)
{
    Machine *best = NULL;
    for (size_t i = 0; i < world->count; i++) {
        Machine *machine = &world->machines[(first + i) % world->count];
        if (fits(app, machine) && (!best || score(machine) < score(best)))
            best = machine;
    }
    return best;
}

static void schedule(World *world, const App *app, AppPod *pod)
{
    pod->machine = find_place(world, app, (size_t)between(world, 0, MACHINES_MOST));
    pod->unschedulable = !pod->machine;
    pod->scheduled = world->now;
    pod->next_try = world->now + between(world, 0, SCHEDULER_BACK_OFF_MOST - 2 * TICK);
    if (pod->machine)
        pod->machine->pods++;
}

static bool has_a_cycle(const World *world)
{
    FOR_EACH (machine, world->machines, world->count)
        if (node_is_in_cycle(&machine->node))
            return true;
    return false;
}

static void reconcile(World *world, App *app)
{
    int counted = 0;
    FOR_EACH (pod, app->pods, APP_PODS_MOST) {
        if (pod->number && pod->deletion_time && world->now >= pod->gone_at) {
            pod->machine->pods--;
            *pod = (AppPod){0};
        }
        if (pod->number && !pod->machine && world->now >= pod->next_try)
            schedule(world, app, pod);
        counted += pod->number && (!pod->deletion_time || app->kind == WORKLOAD_STATEFULSET);
    }
    FOR_EACH (pod, app->pods, APP_PODS_MOST)
        if (!pod->number && counted++ < app->replicas) {
            *pod = (AppPod){++world->last_pod, .revision = app->revision,
                            .has_bad_revision = app->has_bad_revision, .made_in_a_cycle = has_a_cycle(world),
                            .created = world->now};
            app->broke_by_itself |= pod->has_bad_revision && !pod->made_in_a_cycle;
        }
}

static void delete_a_pod(World *world, App *app)
{
    FOR_EACH (pod, app->pods, APP_PODS_MOST)
        if (pod->number && pod->machine && !pod->deletion_time) {
            pod->deletion_time = pod->gone_at = world->now;
            reconcile(world, app);
            return;
        }
}

static bool has_a_drain(const World *world)
{
    FOR_EACH (machine, world->machines, world->count)
        if (machine->node.record.phase == PHASE_DRAINING)
            return true;
    return false;
}

/* Its owners keep it serving, so that only a drain can break P8. */
static bool can_spare_a_pod(const World *world, const App *app)
{
    return !has_a_drain(world) && app_budget_status(world, app).healthy == app->replicas && app->replicas > 1;
}

void app_scale(World *world, App *app)
{
    bool down = chance(world, 500) && can_spare_a_pod(world, app);
    if (app->budget || app->replicas == (down ? 1 : 6) || app->replicas == 1)
        return;
    /* A drain sees a new member only some seconds later. */
    if (app->kind == WORKLOAD_STATEFULSET && has_a_drain(world))
        return;
    TRACE(world, NULL, "LIFE: %s is scaled %s", app->name, down ? "down" : "up");
    app->replicas += down ? -1 : 1;
    if (down)
        delete_a_pod(world, app);
}

void app_roll_out(World *world, App *app, bool bad)
{
    if (app->budget)
        return;
    TRACE(world, NULL, "LIFE: %s gets a %s release", app->name, bad ? "bad" : "good");
    app->revision++;
    app->has_bad_revision = bad;
    if (can_spare_a_pod(world, app))
        delete_a_pod(world, app);
}

static void tell_watches(World *world, Machine *machine)
{
    uint64_t sum = 0;
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->machine == machine)
                sum += (uint64_t)pod->number * (app_pod_is_ready(world, app, pod) ? 1009 : 1);
    if (sum != machine->app_pods_seen)
        pods_changed(world, machine, NULL);
    machine->app_pods_seen = sum;
}

static void tick(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    FOR_EACH (app, world->apps, APPS) {
        if (world->healed_at && app->budget == BUDGET_IMPOSSIBLE)
            app->budget = BUDGET_NONE;
        if (world->healed_at)
            FOR_EACH (pod, app->pods, APP_PODS_MOST)
                app->has_bad_revision = pod->has_bad_revision = false;
        reconcile(world, app);
    }
    FOR_EACH (machine, world->machines, world->count)
        if (machine->agents->follows_pods)
            tell_watches(world, machine);
    after(world, TICK, NULL, tick);
}

void apps_create(World *world)
{
    FOR_EACH (app, world->apps, APPS) {
        TEXT_FORMAT(app->name, "app%td", app - world->apps);
        Usec kind = between(world, 0, 9);
        app->kind = kind < 4 ? WORKLOAD_DEPLOYMENT : kind < 8 ? WORKLOAD_STATEFULSET : WORKLOAD_OTHER;
        app->replicas = (int)between(world, 1, 4);
        app->starts_in = between(world, 0, 100 * SECONDS);
        app->budget = chance(world, 60)    ? BUDGET_IMPOSSIBLE
                      : chance(world, 200) ? BUDGET_ONE_AT_A_TIME
                                           : BUDGET_NONE;
        /* With every node cordoned, only a timeout would end the wait for such a budget. */
        if (app->budget == BUDGET_ONE_AT_A_TIME && world->count <= (size_t)world->settings.concurrency.amount)
            app->budget = BUDGET_NONE;
        app->apart = !app->budget && chance(world, 300);
        /* Every drain then has a pod to move. */
        if (world->weather.bad_update) {
            app->kind = app->kind == WORKLOAD_OTHER ? WORKLOAD_DEPLOYMENT : app->kind;
            app->replicas = app == world->apps ? (int)world->count : 0;
            app->starts_in = between(world, 0, 10 * SECONDS);
            app->budget = BUDGET_NONE;
            app->apart = false;
        }
        app->labels = json_new_object();
        json_add_string(app->labels, "app", app->name);
        reconcile(world, app);
        reconcile(world, app);
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            pod->created = pod->scheduled = world->now - 1 * DAYS;
    }
    after(world, TICK, NULL, tick);
}

void apps_clear(World *world)
{
    FOR_EACH (app, world->apps, APPS)
        cJSON_Delete(app->labels);
}

BudgetStatus app_budget_status(const World *world, const App *app)
{
    BudgetStatus status = {true, .desired = app->replicas - (app->budget == BUDGET_ONE_AT_A_TIME),
                           .expected = app->replicas};
    FOR_EACH (pod, app->pods, APP_PODS_MOST)
        status.healthy += app_pod_is_ready(world, app, pod);
    status.allowed = (int)usec_max(status.healthy - status.desired, 0);
    return status;
}

bool app_evict(World *world, App *app, AppPod *pod)
{
    if (app->budget && app_pod_is_ready(world, app, pod) && app_budget_status(world, app).allowed == 0)
        return false;
    if (pod->deletion_time)
        return true;
    TRACE(world, pod->machine, "pod %d of %s is evicted", pod->number, app->name);
    pod->deletion_time = world->now + GRACE_PERIOD;
    pod->gone_at = world->now + between(world, 0, chance(world, 200) ? GRACE_PERIOD : 2 * SECONDS);
    /* Only its pods tell how many an operator wants, so it makes the new one before the old one has gone. */
    if (app->kind == WORKLOAD_OTHER)
        reconcile(world, app);
    return true;
}
