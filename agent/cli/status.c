#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/loop.h"
#include "cli/commands.h"
#include "cli/daemonset.h"
#include "cli/fleet.h"
#include "cli/nodes.h"
#include "cli/requests.h"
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
    bool watching;
} View;

static void view_clear(View *view)
{
    fleet_clear(&view->fleet);
    buffer_clear(&view->shown);
}

static void render(const View *view, Usec now, struct winsize screen, Buffer *out)
{
    CLEAR(order_clear)
    Order order = order_of(&view->fleet.queue, &view->fleet.lock, kube_now(view->session->kube));
    if (view->session->json)
        fleet_write_json(&view->fleet, &order, now, out);
    else
        fleet_write_table(&view->fleet, &order, now, screen.ws_col, screen.ws_row, out);
}

/* A terminal is redrawn as ages grow. Anything else gets a new table only when the fleet has changed. */
static int show(View *view, Error *err)
{
    struct winsize screen = {0};
    bool live =
        view->session->watch && !view->session->json && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0;
    Usec now = kube_now(view->session->kube);
    CLEAR(buffer_clear) Buffer comparable = {0}, text = {0};
    render(view, live ? now : 0, screen, &comparable);
    if (streq(comparable.data, view->shown.data))
        return 0;

    render(view, now, screen, &text);
    const char *before = live ? CURSOR_HOME_AND_CLEAR : view->shown.data && !view->session->json ? "\n" : "";
    buffer_clear(&view->shown);
    buffer_add_text(&view->shown, buffer_text(&comparable));
    if (printf("%s%s", before, buffer_text(&text)) < 0 || fflush(stdout) != 0)
        return error_set(err, -errno, "cannot write: %s", strerror(errno));
    return 0;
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

static void on_watch_end([[maybe_unused]] const KubeReply *reply, void *userdata)
{
    View *view = userdata;
    view->watching = false;
}

static bool on_lock(const cJSON *object, void *userdata)
{
    View *view = userdata;
    Lock lock = {0};
    Error ignored;
    if (object && lock_decode(object, view->session->lock_annotation, &lock, &ignored) < 0)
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

/* Ends only when the output does. */
static int watch(View *view, Id version, Error *err)
{
    Session *session = view->session;
    CLEANUP(free) char *nodes = kube_node_path(NULL);
    CLEANUP(free) char *daemonsets = kube_daemonset_path(session->ds_namespace, NULL);
    KubeTracker *lock = kube_tracker_new(
        session->kube, &(KubeTrackerRequest){daemonsets, session->ds_name, KUBE_METADATA, on_lock,
                                             on_lock_watch_state, .userdata = view});
    kube_tracker_follow(lock, true);

    for (;;) {
        KubeStream *stream =
            kube_watch(session->kube,
                       &(KubeStreamRequest){
                           .path = nodes, .on_object = on_node, .on_done = on_watch_end, .userdata = view},
                       version.text);
        for (view->watching = true; view->watching; sleep_on_loop(FRAME))
            if (show(view, err) < 0) {
                kube_stream_cancel(stream);
                kube_tracker_free(lock);
                return err->code == -EPIPE ? 0 : err->code;
            }
        for (;;) {
            sleep_on_loop(jittered(RETRY_AFTER));
            fleet_clear_nodes(&view->fleet);
            if (list_nodes(session->kube, KUBE_WHOLE, add_node, &view->fleet, &version, err) >= 0)
                break;
            fprintf(stderr, "rota: %s\n", err->text);
        }
    }
}

static int status(Session *session, Error *err)
{
    CLEAR(view_clear) View view = {.session = session};
    Id version;
    if (read_lock(session, &view.fleet.lock, err) < 0)
        return err->code;
    view.fleet.lock_name = lock_name_new(session->ds_namespace, session->ds_name, session->lock_annotation);
    if (list_nodes(session->kube, KUBE_WHOLE, add_node, &view.fleet, &version, err) < 0)
        return err->code;
    if (session->watch)
        return watch(&view, version, err);
    return show(&view, err) < 0 && err->code != -EPIPE ? err->code : 0;
}

int command_status(int argc, char **argv)
{
    return session_run(argc, argv, TAKES_OUTPUT, status);
}
