/* rota status: reads the fleet, and with --watch follows it. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/loop.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/cluster/requests.h"
#include "cli/terminal/table.h"
#include "cli/verbs/commands.h"
#include "cli/verbs/status/fleet_json.h"
#include "cli/verbs/status/fleet_table.h"
#include "kube/informer.h"
#include "kube/paths.h"
#include "kube/tracker.h"

#define FRAME (100 * MILLISECONDS)
#define RETRY_MOST (5 * SECONDS)
#define CURSOR_HOME_AND_CLEAR "\033[H\033[J"

typedef struct View {
    Session *session;
    Fleet fleet;
    Buffer shown;
    KubeInformer *nodes, *pods;
    KubeTracker *lock;
    bool listing_nodes, listing_pods;
    bool searched; /* For agents outside the list of pods. */
    bool pods_failed, woken;
    Error nodes_problem;
} View;

static void view_clear(View *view)
{
    kube_informer_free(view->nodes);
    kube_informer_free(view->pods);
    kube_tracker_free(view->lock);
    fleet_clear(&view->fleet);
    buffer_clear(&view->shown);
}

static void render(const View *view, Usec now, struct winsize screen, Buffer *out)
{
    CLEAR(overview_clear) Overview overview = overview_of(&view->fleet, kube_now(view->session->kube));
    if (view->session->given.output == OUTPUT_JSON)
        fleet_write_json(&view->fleet, &overview, now, out);
    else
        fleet_write_table(&view->fleet, &overview, now, screen.ws_col, screen.ws_row, out);
}

/* A terminal is redrawn as ages grow. Anything else gets a new table only when the fleet has changed. */
static int show(View *view, Error *err)
{
    struct winsize screen = {0};
    bool json = view->session->given.output == OUTPUT_JSON;
    bool live = view->session->given.watch && !json && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0;
    Usec now = kube_now(view->session->kube);
    CLEAR(buffer_clear) Buffer comparable = {0}, text = {0};
    render(view, live ? now : 0, screen, &comparable);
    if (streq(comparable.data, view->shown.data))
        return 0;

    render(view, now, screen, &text);
    const char *before = live ? CURSOR_HOME_AND_CLEAR : view->shown.data && !json ? "\n" : "";
    buffer_clear(&view->shown);
    buffer_add_text(&view->shown, buffer_text(&comparable));
    return print_text(before, err) < 0 ? err->code : print_text(buffer_text(&text), err);
}

static void on_nodes_begin(void *userdata)
{
    View *view = userdata;
    fleet_clear_nodes(&view->fleet);
    view->listing_nodes = true;
}

static bool on_node(const char *event, const cJSON *object, void *userdata)
{
    View *view = userdata;
    CLEAR(node_clear) Node node = {0};
    Error ignored;
    if (node_decode(object, &node, &ignored) < 0)
        return false;
    if (streq(event, "DELETED"))
        fleet_remove_node(&view->fleet, node.name);
    else
        fleet_set_node(&view->fleet, &node);
    return true;
}

static void on_nodes_listed(void *userdata)
{
    View *view = userdata;
    view->listing_nodes = view->searched = false;
    view->nodes_problem.code = 0;
    view->woken = true;
}

static void on_nodes_break(KubeBreak kind, const KubeReply *reply, void *userdata)
{
    View *view = userdata;
    if (kind != KUBE_LIST_FAILED)
        return;
    error_fill(&view->nodes_problem, -EIO, "cannot list the Nodes: %s", reply->problem);
    if (view->shown.data)
        fprintf(stderr, "rota: %s\n", view->nodes_problem.text);
    view->woken = true;
}

static void on_pods_begin(void *userdata)
{
    View *view = userdata;
    agents_clear(&view->fleet.agents);
    view->listing_pods = true;
}

static bool on_pod(const char *event, const cJSON *object, void *userdata)
{
    return agents_on_pod(event, object, &((View *)userdata)->fleet.agents);
}

static void on_pods_listed(void *userdata)
{
    View *view = userdata;
    view->listing_pods = view->pods_failed = view->searched = false;
    view->fleet.agents.listed = view->woken = true;
}

/* Whoever may not list pods still gets the conditions. */
static void on_pods_break(KubeBreak kind, const KubeReply *reply, void *userdata)
{
    View *view = userdata;
    if (kind != KUBE_LIST_FAILED)
        return;
    if (!view->pods_failed)
        fprintf(stderr, "rota: a dead agent will not show: cannot list the agents' pods: %s\n",
                reply->problem);
    view->listing_pods = false;
    view->pods_failed = view->woken = true;
}

static bool on_lock(const cJSON *object, void *userdata)
{
    View *view = userdata;
    Lock lock = {0};
    Error ignored;
    if (object && lock_decode(object, view->session->given.lock_annotation, &lock, &ignored) < 0)
        return false;
    lock_clear(&view->fleet.lock);
    view->fleet.lock = lock;
    return true;
}

static void on_lock_watch_state(const char *problem, [[maybe_unused]] void *userdata)
{
    if (problem)
        fprintf(stderr, "rota: cannot watch the lock: %s\n", problem);
}

static void search_agents(View *view)
{
    Error err;
    Agents *agents = &view->fleet.agents;
    CLEAR(strlist_clear) StrList without = {0};
    view->searched = true;
    FOR_EACH (row, view->fleet.rows, view->fleet.count)
        if (row->selected && row->reason && !agents_find(agents, row->name))
            strlist_add(&without, row->name);
    if (agents_search(agents, view->session, &without, &err) < 0)
        fprintf(stderr, "rota: a dead agent will not show: %s\n", err.text);
}

static void start_reading(View *view)
{
    const Arguments *given = &view->session->given;
    Kube *kube = view->session->kube;
    CLEANUP(free) char *nodes = kube_node_path(NULL), *pods = agents_path(view->session);
    CLEANUP(free) char *daemonsets = kube_daemonset_path(given->ds_namespace, NULL);
    const KubeInformerRequest of_nodes = {nodes,
                                          KUBE_WHOLE,
                                          on_nodes_begin,
                                          on_node,
                                          on_nodes_listed,
                                          on_nodes_break,
                                          view,
                                          .unwatched = !given->watch,
                                          .retry_most = RETRY_MOST};
    const KubeInformerRequest of_pods = {
        pods,           KUBE_WHOLE,    on_pods_begin, on_pod,
        on_pods_listed, on_pods_break, view,          .unwatched = !given->watch};
    const KubeTrackerRequest of_lock = {daemonsets, given->ds_name,      KUBE_METADATA,
                                        on_lock,    on_lock_watch_state, .userdata = view};
    view->listing_nodes = view->listing_pods = true;
    view->nodes = kube_informer_new(kube, &of_nodes);
    view->pods = kube_informer_new(kube, &of_pods);
    view->lock = kube_tracker_new(kube, &of_lock);
    kube_tracker_follow(view->lock, given->watch);
}

/* Fails only if nothing has been shown yet. Later, the last table stays until the lists are whole again. */
static int wait_for_lists(View *view, Error *err)
{
    for (;;) {
        view->woken = false;
        if (view->nodes_problem.code && !view->shown.data)
            return error_set(err, -EIO, "%s", view->nodes_problem.text);
        if (view->listing_nodes || view->listing_pods)
            loop_run_until(&view->woken);
        else if (view->fleet.agents.listed && !view->searched)
            search_agents(view);
        else
            return 0;
    }
}

int verb_status(Session *session, Error *err)
{
    CLEAR(view_clear) View view = {.session = session, .fleet.given = &session->given};
    if (check_given_nodes(session, err) < 0 || read_lock(session, &view.fleet.lock, err) < 0)
        return err->code;
    view.fleet.lock_name = session_lock_name(session);
    start_reading(&view);
    while (wait_for_lists(&view, err) >= 0 && show(&view, err) >= 0) {
        if (!session->given.watch)
            return 0;
        sleep_on_loop(FRAME);
    }
    return err->code == -EPIPE ? 0 : err->code;
}
