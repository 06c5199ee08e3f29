/* rota plan: reads what the forecast needs. */
#include "cli/cluster/agents.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/cluster/probes.h"
#include "cli/cluster/requests.h"
#include "cli/terminal/table.h"
#include "cli/verbs/commands.h"
#include "cli/verbs/plan/alerts.h"
#include "cli/verbs/plan/output.h"
#include "drain/cluster_findings.h"
#include "forecast/drains.h"
#include "forecast/obstacles.h"
#include "forecast/placement.h"
#include "forecast/timetable.h"
#include "kube/paths.h"
#include "probes/tools.h"

#define TOOLS_FOUND_WITHIN (1 * MINUTES)

typedef struct Planning {
    Session *session;
    Agents agents;
    Tryout tryout;
    Forecast forecast;
    Drains drains;
    StrMap daemonsets; /* From its path to "exists" or NULL. */
} Planning;

static void planning_clear(Planning *planning)
{
    drains_clear(&planning->drains);
    forecast_clear(&planning->forecast);
    tryout_clear(&planning->tryout);
    agents_clear(&planning->agents);
    strmap_clear(&planning->daemonsets);
}

static void add_node(const Node *node, void *userdata)
{
    Planning *planning = userdata;
    forecast_add_node(&planning->forecast, node, arguments_select(&planning->session->given, node));
}

static bool shares_lock(const Session *session, const Settings *settings)
{
    return streq(settings->ds_name, session->given.ds_name) &&
           streq(settings->ds_namespace, session->given.ds_namespace);
}

/* Goes by the pool's name, since its agents' settings differ during a rolling update. */
static int pool_size(const Agents *agents, const Settings *settings)
{
    int size = 0;
    FOR_EACH (pod, agents->pods, agents->count) {
        const Settings *other = pod->published->settings;
        size += other && streq(other->pool, settings->pool) && streq(other->ds_name, settings->ds_name);
    }
    return size;
}

static int assign_agent(Planning *planning, Turn *turn, Error *err)
{
    char problem[400];
    const AgentPod *pod = agents_find(&planning->agents, turn->node.name);
    const Settings *settings = pod ? pod->published->settings : NULL;
    if (settings && !shares_lock(planning->session, settings))
        return 0;
    if (agent_is_gone(&planning->agents, turn->node.name, turn->node.ready, problem, sizeof(problem)))
        turn->agent_problem = xstrdup(problem);
    else if (pod && !settings)
        turn->agent_problem = xasprintf("its agent's settings are unknown: %s", pod->published->problem.text);
    turn->settings_unknown = pod && !settings;
    if (!settings)
        return 0;
    turn->running = settings;
    if (tryout_settings(&planning->tryout, settings, &turn->settings, err) < 0)
        return err->code;
    turn->pool_size = turn->settings->concurrency.percent ? pool_size(&planning->agents, settings) : 0;
    return 0;
}

static int read_agents(Planning *planning, Error *err)
{
    Forecast *forecast = &planning->forecast;
    CLEAR(strlist_clear) StrList without = {0};
    if (agents_list(&planning->agents, planning->session, err) < 0)
        return err->code;
    FOR_EACH (turn, forecast->turns, forecast->count)
        if (turn->node.condition.required != ANSWER_NONE && !agents_find(&planning->agents, turn->node.name))
            strlist_add(&without, turn->node.name);
    if (agents_search(&planning->agents, planning->session, &without, err) < 0)
        return err->code;

    agents_read_settings(&planning->agents);
    FOR_EACH (turn, forecast->turns, forecast->count)
        if (assign_agent(planning, turn, err) < 0)
            return err->code;
    return 0;
}

static bool daemonset_exists(const char *namespace, const char *name, void *userdata)
{
    Planning *planning = userdata;
    CLEANUP(free) char *path = kube_daemonset_path(namespace, name);
    Error ignored;
    if (!strmap_has(&planning->daemonsets, path)) {
        int r = request_now(planning->session->kube, (KubeRequest){.path = path, .view = KUBE_METADATA}, NULL,
                            &ignored);
        strmap_set(&planning->daemonsets, path, r == -ENOENT ? NULL : "exists");
    }
    return strmap_get(&planning->daemonsets, path);
}

#define ON_OBJECT(name) \
    static bool name([[maybe_unused]] const char *event, const cJSON *object, void *drains)

ON_OBJECT(on_node)
{
    drains_add_node(drains, object);
    return true;
}

ON_OBJECT(on_volume)
{
    drains_add_volume(drains, object);
    return true;
}

ON_OBJECT(on_pod)
{
    return drains_add_pod(drains, object);
}

ON_OBJECT(on_budget)
{
    return drains_add_budget(drains, object);
}

ON_OBJECT(on_deployment)
{
    drains_add_workload(drains, WORKLOAD_DEPLOYMENT, object);
    return true;
}

ON_OBJECT(on_statefulset)
{
    drains_add_workload(drains, WORKLOAD_STATEFULSET, object);
    return true;
}

ON_OBJECT(on_replicaset)
{
    drains_add_workload(drains, WORKLOAD_REPLICASET, object);
    return true;
}

ON_OBJECT(on_claim)
{
    drains_add_claim(drains, object);
    return true;
}

static int list_all(Planning *planning, const char *group, const char *resource,
                    bool (*on_object)(const char *, const cJSON *, void *), Error *err)
{
    CLEANUP(free) char *path = kube_path(group, NULL, resource, NULL);
    KubeStreamRequest request = {path, KUBE_WHOLE, on_object, .userdata = &planning->drains};
    return list_now(planning->session->kube, request, err) < 0
               ? error_wrap(err, "cannot list the %s", resource)
               : 0;
}

static void find_tools(Planning *planning)
{
    const Site site = {&(Settings){.node_id = ""}, planning->session->http, planning->session->kube};
    ProbeResult result = probe_now(&site, probe_other_tools, TOOLS_FOUND_WITHIN);
    planning->forecast.tools = strmap_copy(&result.seen.tools);
    sighting_clear(&result.seen);
    if (result.answer != ANSWER_YES)
        forecast_note(&planning->forecast, "Other tools' pods and Leases may be left out: %s.",
                      result.detail);
}

/* A plan that left the budgets out would promise too much, so a list that fails ends it. */
static int read_drains(Planning *planning, Error *err)
{
    bool needed = false, surges = false;
    FOR_EACH (turn, planning->forecast.turns, planning->forecast.count) {
        needed |= turn->needed;
        surges |= turn->needed && turn->settings && turn->settings->surge_single_replicas;
    }
    if (!needed)
        return 0;

    find_tools(planning);
    planning->drains = drains_begin(&planning->forecast);
    Error ignored;
    planning->forecast.has_autoscaler =
        request_now(planning->session->kube,
                    (KubeRequest){.path = AUTOSCALER_STATUS_PATH, .view = KUBE_METADATA}, NULL,
                    &ignored) >= 0;
    if (list_all(planning, "/api/v1", "nodes", on_node, err) < 0 ||
        list_all(planning, "/api/v1", "persistentvolumes", on_volume, err) < 0 ||
        list_all(planning, "/api/v1", "pods", on_pod, err) < 0)
        return err->code;
    drains_end_pods(&planning->drains, daemonset_exists, planning);
    if (list_all(planning, "/apis/policy/v1", "poddisruptionbudgets", on_budget, err) < 0 ||
        list_all(planning, "/apis/apps/v1", "deployments", on_deployment, err) < 0 ||
        list_all(planning, "/apis/apps/v1", "statefulsets", on_statefulset, err) < 0 ||
        (planning->drains.has_replicasets &&
         list_all(planning, "/apis/apps/v1", "replicasets", on_replicaset, err) < 0) ||
        (surges && list_all(planning, "/api/v1", "persistentvolumeclaims", on_claim, err) < 0))
        return err->code;
    drains_judge(&planning->drains);
    return 0;
}

int verb_plan(Session *session, Error *err)
{
    CLEAR(planning_clear) Planning planning = {.session = session, .tryout = {session->given.overlay}};
    Forecast *forecast = &planning.forecast;
    if (check_given_nodes(session, err) < 0 || read_lock(session, &forecast->lock, err) < 0 ||
        list_nodes(session->kube, KUBE_WHOLE, add_node, &planning, err) < 0)
        return err->code;
    forecast->lock_name = session_lock_name(session);
    forecast->now = kube_now(session->kube);
    forecast_sort(forecast);

    if (read_agents(&planning, err) < 0)
        return err->code;
    find_needed(forecast, session->given.all);
    if (read_drains(&planning, err) < 0)
        return err->code;
    FOR_EACH (published, planning.agents.published, planning.agents.published_count)
        ask_for_alerts(forecast, session, (*published)->settings);
    find_obstacles(forecast);
    make_timetable(forecast);
    if (planning.drains.forecast && find_misfits(&planning.drains.occupancy))
        make_timetable(forecast);

    CLEAR(buffer_clear) Buffer out = {0};
    plan_write(forecast, &planning.tryout, session->given.output, &out);
    if (print_text(buffer_text(&out), err) < 0 && err->code != -EPIPE)
        return err->code;
    char stuck[400] = "";
    FOR_EACH (turn, forecast->order, forecast->order_count)
        if (!turn_can_finish(*turn))
            TEXT_LIST_ADD(stuck, (*turn)->node.name);
    return stuck[0] ? error_set(err, -EAGAIN, "as things stand, these nodes cannot finish: %s", stuck) : 0;
}
