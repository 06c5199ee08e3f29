/* What the agent's drain does for its plan, with views that go stale, and P8. */
#include "drain/findings.h"
#include "drain/report.h"
#include "drain/rules.h"
#include "world.h"

/* A replacement is waited for this long after it last had nowhere to go, and a view may be some seconds old.
 */
#define HOPELESS_FOR (25 * SECONDS)
#define VIEW_STALE_FOR_AT_MOST (10 * SECONDS)

typedef struct DrainsPod {
    Pod pod;
    char uid[16];
} DrainsPod;

static void see_pod(const World *world, const App *app, const AppPod *pod, DrainsPod *seen)
{
    TEXT_FORMAT(seen->uid, "%d", pod->number);
    seen->pod = (Pod){"default",
                      seen->uid,
                      seen->uid,
                      .controller_uid = app->name,
                      .labels = app->labels,
                      .workload_kind = app->kind,
                      .creation_time = pod->created,
                      .deletion_time = pod->deletion_time,
                      .ready = app_pod_is_ready(world, app, pod),
                      .unschedulable = pod->unschedulable,
                      .unready_since = usec_max(pod->created, pod->machine ? pod->scheduled : 0),
                      .node = pod->machine ? pod->machine->name : ""};
    TEXT_COPY(seen->pod.workload, app->name);
}

static void list_own_pods(const World *world, const Agent *agent, Usec now)
{
    DrainsPod seen;
    plan_begin_list(agent->plan);
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->number && pod->machine == agent->machine) {
                see_pod(world, app, pod, &seen);
                ASSERT(plan_saw_pod(agent->plan, &seen.pod, now));
            }
    plan_end_list(agent->plan);
}

static void survey(const World *world, const Agent *agent, Namespace *namespace)
{
    DrainsPod seen;
    findings_begin(namespace);
    FOR_EACH (app, world->apps, APPS) {
        CLEAR(selector_clear) Selector selector = {0};
        CLEANUP(free) char *text = xasprintf("app=%s", app->name);
        Error err;
        ASSERT(selector_parse(text, &selector, &err) >= 0);
        if (app->budget)
            findings_add_budget(agent->plan, namespace,
                                &(Budget){(char *)app->name, .status = app_budget_status(world, app)},
                                &selector);
        Workload *workload = namespace_find_workload(namespace, app->kind, app->name);
        if (workload)
            workload->spec.replicas = app->replicas;
    }
    rules_choose_guarded(agent->plan, namespace);
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->number && pod->machine != agent->machine) {
                see_pod(world, app, pod, &seen);
                findings_add_replica(namespace, &seen.pod, false);
            }
    findings_end(agent->plan, namespace, namespace->arrivals);
    namespace->current = true;
}

static void note_hopeless_apps(const World *world, Machine *machine)
{
    const Lock *lock = &world->releases->lock;
    FOR_EACH (other, world->machines, world->count) {
        const Slot *slot = api_slot_of(world->releases, other);
        if (slot && slot < lock_find(lock, machine->name, machine->node.record.cycle) &&
            other->node.unschedulable)
            return;
    }
    for (int i = 0; i < APPS; i++)
        if (app_is_unplaceable(world, &world->apps[i]))
            machine->truth.hopeless_at[i] = world->now;
}

static void check_p8(World *world, const Machine *machine, const App *app, const AppPod *pod)
{
    const Truth *truth = &machine->truth;
    FOR_EACH (other, world->apps, APPS)
        FOR_EACH (neighbour, other->pods, other->budget == BUDGET_IMPOSSIBLE ? APP_PODS_MOST : 0)
            if (neighbour->machine == machine)
                breach(world, machine,
                       "P8: it moves a pod, although the budget of %s can never allow the drain",
                       other->name);

    bool is_last = app_pod_is_ready(world, app, pod) && app_budget_status(world, app).healthy == 1;
    bool has_waited = world->now + 2 * SKEW_MAX >= truth->cordoned_at + world->settings.replica_ready_timeout;
    bool others_can_start = !app->had_bad_release && !world->weather.bad_update;
    if (is_last && others_can_start && app->replicas > 1 && !app->budget && !has_waited &&
        world->now > truth->hopeless_at[app - world->apps] + HOPELESS_FOR)
        breach(world, machine, "P8: it evicts the last Ready replica of %s, which a wait would spare",
               app->name);
}

static void on_eviction(World *world, Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    bool accepted = true;
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->number == (int)event->number) {
                check_p8(world, machine, app, pod);
                accepted = app_evict(world, app, pod);
            }

    char uid[16];
    TEXT_FORMAT(uid, "%u", event->number);
    PlannedPod *planned =
        agent->plan && agent->plan_number == event->sender ? plan_find(agent->plan, uid) : NULL;
    Usec now = world->now + agent->local_offset;
    if (!planned)
        return;
    rules_answered(planned, MOVE_EVICT, accepted);
    if (accepted)
        plan_evicted(agent->plan, planned, now);
    else
        plan_refused(planned, "a budget", now + ASK_AGAIN_MOST);
}

DrainReport drain_apps(World *world, Agent *agent)
{
    Instant now = {world->now + agent->local_offset, world->now + agent->skew};
    if (!agent->plan) {
        agent->plan = xcalloc(1, sizeof(*agent->plan));
        *agent->plan = plan_new(&agent->settings, NULL);
    }
    DrainPlan *plan = agent->plan;
    DrainTerms terms = cycle_drain_terms(agent->cycle);
    plan_set_terms(plan, &terms);
    list_own_pods(world, agent, now.local);
    Namespace *namespace = plan->namespace_count > 0 ? plan->namespaces[0] : NULL;
    if (namespace && (namespace->surveyed < namespace->arrivals || namespace->outdated ||
                      world->now >= agent->survey_again_at)) {
        survey(world, agent, namespace);
        agent->survey_again_at =
            world->now + between(world, 0, world->weather.stale ? VIEW_STALE_FOR_AT_MOST : 0);
    }
    note_hopeless_apps(world, agent->machine);

    Usec wake_at = NEVER;
    Move move;
    bool is_slow = world->weather.stale && chance(world, 700);
    for (const PlannedPod *planned; (planned = rules_next(plan, now, !is_slow, &move, &wake_at));) {
        Event *request = after(world, between(world, 200, 20 * MILLISECONDS), agent->machine, on_eviction);
        request->agent = agent;
        request->sender = agent->plan_number;
        request->number = (unsigned)strtoul(planned->uid.text, NULL, 10);
    }
    DrainReport report = report_progress(plan, now, &wake_at);
    const DrainReport *before = &cycle_facts(agent->cycle)->drain;
    world->totals->replicas_spared += report.spares && !before->spares;
    world->totals->impossible_drains += report.impossible && !before->impossible;
    return report;
}

void drain_end(Agent *agent)
{
    if (agent->plan)
        plan_clear(agent->plan);
    free(TAKE(agent->plan));
    agent->plan_number++;
}
