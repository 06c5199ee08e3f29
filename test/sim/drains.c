/* What the agent's drain does for its worklist, with views that go stale. */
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
    worklist_begin_list(agent->worklist);
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->number && pod->machine == agent->machine) {
                see_pod(world, app, pod, &seen);
                ASSERT(worklist_saw_pod(agent->worklist, &seen.pod, now));
            }
    worklist_end_list(agent->worklist);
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
            findings_add_budget(agent->worklist, namespace,
                                &(Budget){(char *)app->name, .status = app_budget_status(world, app)},
                                &selector);
        Workload *workload = namespace_find_workload(namespace, app->kind, "Workload", app->name);
        if (workload && app->kind != WORKLOAD_OTHER)
            workload->spec = (WorkloadSpec){true, app->replicas};
    }
    rules_choose_guarded(agent->worklist, namespace);
    FOR_EACH (app, world->apps, APPS)
        FOR_EACH (pod, app->pods, APP_PODS_MOST)
            if (pod->number && pod->machine != agent->machine) {
                see_pod(world, app, pod, &seen);
                findings_add_replica(agent->worklist, namespace, &seen.pod, false);
            }
    findings_end(agent->worklist, namespace, namespace->arrivals);
    namespace->current = true;
}

static void inquire(const World *world, const Agent *agent)
{
    Worklist *worklist = agent->worklist;
    Usec now = world->now + agent->skew;
    findings_end_inquiry(worklist, INQUIRY_WEBHOOKS, worklist->arrivals);
    if (worklist->cluster.wanted[INQUIRY_NODES]) {
        findings_begin_inquiry(worklist, INQUIRY_NODES);
        FOR_EACH (machine, world->machines, world->count)
            findings_add_node(worklist, &machine->node, &(NodeTraits){0}, now);
        findings_end_inquiry(worklist, INQUIRY_NODES, worklist->arrivals);
    }
    FOR_EACH (holder, worklist->cluster.holders, worklist->cluster.holder_count)
        if (holder->matters)
            FOR_EACH (machine, world->machines, world->count)
                if (streq(machine->name, holder->slot.node))
                    findings_add_holder(worklist, machine->name, &machine->node, now);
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
    Resident *resident = agent->worklist && agent->worklist_number == event->sender
                             ? worklist_find(agent->worklist, uid)
                             : NULL;
    Usec now = world->now + agent->local_offset;
    if (!resident)
        return;
    rules_answered(resident, MOVE_EVICT, accepted);
    if (accepted)
        worklist_evicted(agent->worklist, resident, now);
    else if (!event->unchanged_only)
        worklist_refused(resident, "a budget", now + ASK_AGAIN_MOST);
}

DrainReport drain_apps(World *world, Agent *agent)
{
    Instant now = {world->now + agent->local_offset, world->now + agent->skew};
    if (!agent->worklist) {
        agent->worklist = xcalloc(1, sizeof(*agent->worklist));
        *agent->worklist = worklist_new(&agent->settings, NULL);
    }
    Worklist *worklist = agent->worklist;
    DrainTerms terms = cycle_drain_terms(agent->cycle);
    worklist_set_terms(worklist, &terms);
    list_own_pods(world, agent, now.local);
    inquire(world, agent);
    Namespace *namespace = worklist->namespace_count > 0 ? worklist->namespaces[0] : NULL;
    if (namespace && (namespace->surveyed < namespace->arrivals || namespace->outdated ||
                      world->now >= agent->survey_again_at)) {
        survey(world, agent, namespace);
        agent->survey_again_at =
            world->now + between(world, 0, world->weather.stale ? VIEW_STALE_FOR_AT_MOST : 0);
    }

    Usec wake_at = NEVER;
    Move move;
    bool is_slow = world->weather.stale && chance(world, 700);
    for (const Resident *resident; (resident = rules_next(worklist, now, !is_slow, &move, &wake_at));) {
        Event *request = after(world, between(world, 200, 20 * MILLISECONDS), agent->machine, on_eviction);
        request->agent = agent;
        request->unchanged_only = rules_evict_unchanged(worklist, resident);
        request->sender = agent->worklist_number;
        request->number = (unsigned)strtoul(resident->uid.text, NULL, 10);
    }
    DrainReport report = report_progress(worklist, now, &wake_at);
    const DrainReport *before = &cycle_facts(agent->cycle)->drain;
    world->totals->replicas_spared += report.spares && !before->spares;
    world->totals->impossible_drains += report.impossible && !before->impossible;
    world->totals->repairs_awaited += report.replica_stuck && !before->impossible;
    outages_on_report(world, agent->machine, &report);
    return report;
}

void drain_end(Agent *agent)
{
    if (agent->worklist)
        worklist_clear(agent->worklist);
    free(TAKE(agent->worklist));
    agent->worklist_number++;
}
