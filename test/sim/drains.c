/* What the agent's drain does for its plan, with views that go stale. */
#include "drain/cluster_findings.h"
#include "drain/findings.h"
#include "drain/report.h"
#include "drain/rules.h"
#include "world.h"

#define VIEW_STALE_FOR_AT_MOST (10 * SECONDS)

typedef struct DrainsPod {
    Pod pod;
    char uid[16], name[32];
} DrainsPod;

static void see_pod(const World *world, const App *app, const AppPod *pod, DrainsPod *seen)
{
    TEXT_FORMAT(seen->uid, "%d", pod->number);
    TEXT_FORMAT(seen->name, "%s-%td", app->name, pod - app->pods);
    seen->pod = (Pod){"default",
                      seen->name,
                      seen->uid,
                      .controller_uid = app->name,
                      .labels = app->labels,
                      .workload_kind = app->kind,
                      .workload_kind_name = "Workload",
                      .restarts_always = true,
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
    findings_begin(namespace, world->now + agent->skew);
    FOR_EACH (app, world->apps, APPS) {
        CLEAR(selector_clear) Selector selector = {0};
        CLEANUP(free) char *text = xasprintf("app=%s", app->name);
        Error err;
        ASSERT(selector_parse(text, &selector, &err) >= 0);
        if (app->budget)
            findings_add_budget(agent->plan, namespace,
                                &(Budget){(char *)app->name, .status = app_budget_status(world, app)},
                                &selector);
        Workload *workload = namespace_find_workload(namespace, app->kind, "Workload", app->name);
        if (workload && app->kind != WORKLOAD_OTHER)
            workload->spec = (WorkloadSpec){true, app->replicas};
    }
    rules_choose_guarded(agent->plan, namespace);
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->number && pod->machine != agent->machine) {
                see_pod(world, app, pod, &seen);
                findings_add_replica(agent->plan, namespace, &seen.pod, false);
            }
    findings_end(agent->plan, namespace, namespace->arrivals);
    namespace->current = true;
}

static void inquire(const World *world, const Agent *agent)
{
    DrainPlan *plan = agent->plan;
    Usec now = world->now + agent->skew;
    findings_end_inquiry(plan, INQUIRY_WEBHOOKS, plan->arrivals);
    if (plan->cluster.wanted[INQUIRY_NODES]) {
        findings_begin_inquiry(plan, INQUIRY_NODES);
        FOR_EACH (machine, world->machines, world->count)
            findings_add_node(plan, &machine->node, &(NodeTraits){0}, now);
        findings_end_inquiry(plan, INQUIRY_NODES, plan->arrivals);
    }
    FOR_EACH (holder, plan->cluster.holders, plan->cluster.holder_count)
        if (holder->matters)
            FOR_EACH (machine, world->machines, world->count)
                if (streq(machine->name, holder->slot.node))
                    findings_add_holder(plan, machine->name, &machine->node, now);
}

static void on_eviction(World *world, Machine *machine, Event *event)
{
    Agent *agent = event->agent;
    bool accepted = true;
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST) {
            if (pod->number != (int)event->number)
                continue;
            accepted = !event->unchanged_only || !app_pod_is_ready(world, app, pod);
            if (accepted)
                outages_on_eviction(world, machine, app, pod);
            accepted = accepted && app_evict(world, app, pod);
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
    else if (!event->unchanged_only)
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
    inquire(world, agent);
    Namespace *namespace = plan->namespace_count > 0 ? plan->namespaces[0] : NULL;
    if (namespace && (namespace->surveyed < namespace->arrivals || namespace->outdated ||
                      world->now >= agent->survey_again_at)) {
        survey(world, agent, namespace);
        agent->survey_again_at =
            world->now + between(world, 0, world->weather.stale ? VIEW_STALE_FOR_AT_MOST : 0);
    }

    Usec wake_at = NEVER;
    Move move;
    bool is_slow = world->weather.stale && chance(world, 700);
    for (const PlannedPod *planned; (planned = rules_next(plan, now, !is_slow, &move, &wake_at));) {
        Event *request = after(world, between(world, 200, 20 * MILLISECONDS), agent->machine, on_eviction);
        request->agent = agent;
        request->unchanged_only = rules_evict_unchanged(plan, planned);
        request->sender = agent->plan_number;
        request->number = (unsigned)strtoul(planned->uid.text, NULL, 10);
    }
    DrainReport report = report_progress(plan, now, &wake_at);
    const DrainReport *before = &cycle_facts(agent->cycle)->drain;
    world->totals->replicas_spared += report.spares && !before->spares;
    world->totals->impossible_drains += report.impossible && !before->impossible;
    world->totals->repairs_awaited += report.replica_stuck && !before->impossible;
    outages_on_report(world, agent->machine, &report);
    return report;
}

void drain_end(Agent *agent)
{
    if (agent->plan)
        plan_clear(agent->plan);
    free(TAKE(agent->plan));
    agent->plan_number++;
}
