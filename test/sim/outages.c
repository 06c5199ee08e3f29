/* P8: a drain causes no outage that it could have avoided, and waits for nothing that cannot come. */
#include "world.h"

static bool has_had_its_time(const World *world, Usec since)
{
    return world->now + 2 * SKEW_MAX >= since + world->settings.replica_ready_timeout;
}

/* A node that went before the pod's time was up may make room when it is back. */
static bool awaits_a_node(const World *world, const Machine *evicting, const AppPod *pod)
{
    FOR_EACH (other, world->machines, world->count)
        if (other != evicting && node_is_in_cycle(&other->node) &&
            other->node.record.cycle + 2 * SKEW_MAX < pod->created + world->settings.replica_ready_timeout)
            return true;
    return false;
}

/* Of a pod that is not Ready. */
static bool is_hopeless(const World *world, const Machine *evicting, const App *app, const AppPod *pod)
{
    bool is_rollouts = pod->made_in_a_cycle && !app->broke_by_itself;
    if (pod->deletion_time)
        return false;
    if (pod->machine)
        return !is_rollouts && has_had_its_time(world, pod->scheduled);
    return has_had_its_time(world, pod->created) && !(is_rollouts && awaits_a_node(world, evicting, pod));
}

static void check_replicas(World *world, const Machine *machine, const App *app)
{
    int ready = app_budget_status(world, app).healthy, hopeless = 0;
    if (app->budget || (app->kind != WORKLOAD_STATEFULSET && ready > 1) || ready >= app->replicas)
        return;
    FOR_EACH (other, app->pods, APP_PODS_MOST)
        hopeless +=
            other->number && !app_pod_is_ready(world, app, other) && is_hopeless(world, machine, app, other);
    if (ready + hopeless < app->replicas && world->count > 1)
        breach(world, machine, "P8: it evicts %s of %s, which a wait would spare",
               app->kind == WORKLOAD_STATEFULSET ? "a second member" : "the last Ready replica", app->name);
    world->totals->unavoidable_outages += world->count > 1;
}

void outages_on_eviction(World *world, const Machine *machine, const App *app, const AppPod *pod)
{
    bool is_downtime = app->replicas == 1 && app->budget != BUDGET_IMPOSSIBLE &&
                       app_pod_is_ready(world, app, pod) && app_budget_status(world, app).healthy == 1;
    FOR_EACH (other, world->apps, APPS)
        if (other->budget)
            FOR_EACH (neighbour, other->pods, APP_PODS_MOST) {
                if (neighbour->machine != machine)
                    continue;
                if (other->budget == BUDGET_IMPOSSIBLE)
                    breach(world, machine,
                           "P8: it moves a pod, although the budget of %s can never allow the drain",
                           other->name);
                else if (is_downtime && other->replicas > 1 && !neighbour->deletion_time)
                    breach(world, machine,
                           "P8: it takes %s down, while the budget of %s may yet hold the drain up",
                           app->name, other->name);
            }
    if (app_pod_is_ready(world, app, pod))
        check_replicas(world, machine, app);
}

void outages_on_report(World *world, const Machine *machine, const DrainReport *report)
{
    if (report->spares && world->count == 1)
        breach(world, machine, "P8: it waits for a replica, although there is no other node");
}
