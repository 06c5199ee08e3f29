/* Applications, with their controllers, the scheduler and their budgets. */
#include "world.h"

#define TICK (500 * MILLISECONDS)
#define SCHEDULER_BACK_OFF_MOST (10 * SECONDS)
#define GRACE_PERIOD (30 * SECONDS)

bool app_pod_is_ready(const World *world, const App *app, const AppPod *pod)
{
    return pod->number && pod->machine && !pod->deletion_time &&
           world->now >= pod->scheduled + app->starts_in;
}

static bool fits(const App *app, const Machine *machine)
{
    FOR_EACH (pod, app->pods, app->apart ? APP_PODS_MOST : 0)
        if (pod->number && pod->machine == machine)
            return false;
    return !machine->node.unschedulable;
}

static Machine *find_place(const World *world, const App *app, size_t first)
{
    for (size_t i = 0; i < world->count; i++)
        if (fits(app, &world->machines[(first + i) % world->count]))
            return &world->machines[(first + i) % world->count];
    return NULL;
}

bool app_is_unplaceable(const World *world, const App *app)
{
    FOR_EACH (pod, app->pods, APP_PODS_MOST)
        if (pod->number && !pod->machine)
            return !find_place(world, app, 0);
    return false;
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
        if (!pod->number && counted++ < app->replicas)
            *pod = (AppPod){++world->last_pod, .created = world->now};
}

static void tick(World *world, [[maybe_unused]] Machine *none, [[maybe_unused]] Event *event)
{
    FOR_EACH (app, world->apps, APPS) {
        if (world->healed_at && app->budget == BUDGET_IMPOSSIBLE)
            app->budget = BUDGET_NONE;
        reconcile(world, app);
    }
    after(world, TICK, NULL, tick);
}

void apps_create(World *world)
{
    FOR_EACH (app, world->apps, APPS) {
        TEXT_FORMAT(app->name, "app%td", app - world->apps);
        app->kind = chance(world, 700) ? WORKLOAD_DEPLOYMENT : WORKLOAD_STATEFULSET;
        app->replicas = (int)between(world, 1, 4);
        app->starts_in = between(world, 0, 100 * SECONDS);
        app->budget = chance(world, 60)    ? BUDGET_IMPOSSIBLE
                      : chance(world, 200) ? BUDGET_ONE_AT_A_TIME
                                           : BUDGET_NONE;
        /* With every node cordoned, only a timeout would end the wait for such a budget. */
        if (app->budget == BUDGET_ONE_AT_A_TIME && world->count <= (size_t)world->settings.concurrency.amount)
            app->budget = BUDGET_NONE;
        app->apart = !app->budget && chance(world, 300);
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
    return true;
}
