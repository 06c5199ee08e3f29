/* rota status: reads the fleet, and with --watch follows it. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/loop.h"
#include "cli/cluster/daemonset.h"
#include "cli/cluster/nodes.h"
#include "cli/cluster/requests.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "cli/verbs/status/fleet_json.h"
#include "cli/verbs/status/fleet_table.h"
#include "kube/paths.h"
#include "kube/stream.h"
#include "kube/tracker.h"

#define FRAME (100 * MILLISECONDS)
#define RETRY_AFTER (2 * SECONDS)
#define CURSOR_HOME_AND_CLEAR "\033[H\033[J"

typedef struct View {
    Session *session;
    Fleet fleet;
    Buffer shown;
    Id nodes_version, pods_version;
    KubeStream *nodes, *pods;
} View;

static void view_clear(View *view)
{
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

static void add_node(const Node *node, void *fleet)
{
    fleet_set_node(fleet, node);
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

static bool on_pod(const char *event, const cJSON *object, void *userdata)
{
    return agents_on_pod(event, object, &((View *)userdata)->fleet.agents);
}

static void on_nodes_end([[maybe_unused]] const KubeReply *reply, void *userdata)
{
    ((View *)userdata)->nodes = NULL;
}

static void on_pods_end([[maybe_unused]] const KubeReply *reply, void *userdata)
{
    ((View *)userdata)->pods = NULL;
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

/* Whoever may not list pods still gets the conditions. */
static void find_agents(View *view)
{
    Error err;
    Agents *agents = &view->fleet.agents;
    CLEAR(strlist_clear) StrList without = {0};
    int r = agents_list(agents, view->session, &view->pods_version, &err);
    FOR_EACH (row, view->fleet.rows, view->fleet.count)
        if (row->selected && row->reason && !agents_find(agents, row->name))
            strlist_add(&without, row->name);
    if (r < 0 || agents_search(agents, view->session, &without, &err) < 0)
        fprintf(stderr, "rota: a dead agent will not show: %s\n", err.text);
}

static int read_fleet(View *view, Error *err)
{
    fleet_clear_nodes(&view->fleet);
    if (list_nodes(view->session->kube, KUBE_WHOLE, add_node, &view->fleet, &view->nodes_version, err) < 0)
        return err->code;
    find_agents(view);
    return 0;
}

/* Until a watch or the output ends. */
static int follow_changes(View *view, Error *err)
{
    Kube *kube = view->session->kube;
    CLEANUP(free) char *nodes = kube_node_path(NULL);
    CLEANUP(free) char *pods = agents_path(view->session);
    bool with_pods = view->fleet.agents.listed;
    view->nodes = kube_watch(kube, &(KubeStreamRequest){nodes, KUBE_WHOLE, on_node, on_nodes_end, view},
                             view->nodes_version.text);
    if (with_pods)
        view->pods = kube_watch(kube, &(KubeStreamRequest){pods, KUBE_WHOLE, on_pod, on_pods_end, view},
                                view->pods_version.text);

    int r = 0;
    while (view->nodes && (view->pods || !with_pods) && (r = show(view, err)) >= 0)
        sleep_on_loop(FRAME);
    kube_stream_cancel(TAKE(view->nodes));
    kube_stream_cancel(TAKE(view->pods));
    return r;
}

/* Ends only when the output does. */
static int watch(View *view, Error *err)
{
    const Session *session = view->session;
    CLEANUP(free) char *daemonsets = kube_daemonset_path(session->given.ds_namespace, NULL);
    KubeTracker *lock = kube_tracker_new(
        session->kube, &(KubeTrackerRequest){daemonsets, session->given.ds_name, KUBE_METADATA, on_lock,
                                             on_lock_watch_state, .userdata = view});
    kube_tracker_follow(lock, true);
    while (follow_changes(view, err) >= 0)
        for (sleep_on_loop(jittered(RETRY_AFTER)); read_fleet(view, err) < 0;
             sleep_on_loop(jittered(RETRY_AFTER)))
            fprintf(stderr, "rota: %s\n", err->text);
    kube_tracker_free(lock);
    return err->code;
}

int verb_status(Session *session, Error *err)
{
    CLEAR(view_clear) View view = {.session = session, .fleet.given = &session->given};
    if (check_given_nodes(session, err) < 0 || read_lock(session, &view.fleet.lock, err) < 0)
        return err->code;
    view.fleet.lock_name = session_lock_name(session);
    if (read_fleet(&view, err) < 0)
        return err->code;
    int r = session->given.watch ? watch(&view, err) : show(&view, err);
    return r == -EPIPE ? 0 : r;
}
