#include "daemon/watches.h"

#include "daemon/effects.h"
#include "daemon/reports.h"
#include "kube/paths.h"

#define FOLLOW_TICKETS "follow the Nodes' tickets"
#define FOLLOW_PODS "watch the node's pods"

static bool on_node(const cJSON *object, void *userdata)
{
    Daemon *daemon = userdata;
    Node node;
    Error ignored;
    if (object && node_decode(object, &node, &ignored) < 0)
        return false;
    /* The agent that began the reboot did not live to count its time. */
    if (object && !daemon->node_read && node.record.phase == PHASE_REBOOTING)
        daemon->tallies.time_in[PHASE_REBOOTING] +=
            usec_max(kube_now(daemon->site.kube) - node.record.since, 0);
    daemon->node_read |= object != NULL;
    cycle_saw_node(daemon->cycle, object ? &node : NULL);
    daemon_step_soon(daemon);
    return true;
}

static bool on_lock(const cJSON *object, void *userdata)
{
    Daemon *daemon = userdata;
    Lock lock;
    Error ignored;
    if (object && lock_decode(object, daemon->site.settings->lock_annotation, &lock, &ignored) < 0)
        return false;
    daemon->lock_read |= object != NULL;
    cycle_saw_lock(daemon->cycle, object ? &lock : NULL);
    daemon_step_soon(daemon);
    return true;
}

static void on_tickets_begin(void *userdata)
{
    Daemon *daemon = userdata;
    cycle_saw_ticket_list(daemon->cycle, false);
    daemon_step_soon(daemon);
}

static bool on_ticket(const char *event, const cJSON *object, void *userdata)
{
    Daemon *daemon = userdata;
    CLEAR(node_clear) Node node = {0};
    Error ignored;
    if (node_decode(object, &node, &ignored) < 0)
        return false;
    if (cycle_saw_ticket(daemon->cycle, &node, streq(event, "DELETED")))
        daemon_step_soon(daemon);
    return true;
}

static void on_tickets_listed(void *userdata)
{
    Daemon *daemon = userdata;
    report_trouble(&daemon->tickets_trouble, FOLLOW_TICKETS, NULL);
    cycle_saw_ticket_list(daemon->cycle, true);
    daemon_step_soon(daemon);
}

static void on_tickets_break(KubeBreak kind, const KubeReply *reply, void *userdata)
{
    Daemon *daemon = userdata;
    if (kind != KUBE_WATCH_CUT)
        report_trouble(&daemon->tickets_trouble, FOLLOW_TICKETS, reply->problem);
}

static bool on_pod([[maybe_unused]] const char *event, [[maybe_unused]] const cJSON *object, void *userdata)
{
    Daemon *daemon = userdata;
    cycle_saw_pod_change(daemon->cycle);
    daemon_step_soon(daemon);
    return true;
}

static void on_pods_listed(void *userdata)
{
    Daemon *daemon = userdata;
    report_trouble(&daemon->pods_trouble, FOLLOW_PODS, NULL);
    cycle_saw_pod_change(daemon->cycle);
    daemon_step_soon(daemon);
}

static void on_pods_break(KubeBreak kind, const KubeReply *reply, void *userdata)
{
    Daemon *daemon = userdata;
    if (kind != KUBE_WATCH_CUT)
        report_trouble(&daemon->pods_trouble, FOLLOW_PODS, reply->problem);
}

static void on_node_watch_state(const char *problem, void *userdata)
{
    Daemon *daemon = userdata;
    report_trouble(&daemon->node_watch_trouble, "watch the Node", problem);
}

static void on_lock_watch_state(const char *problem, void *userdata)
{
    Daemon *daemon = userdata;
    report_trouble(&daemon->lock_watch_trouble, "watch the DaemonSet", problem);
}

static void on_node_doubt(void *userdata)
{
    Daemon *daemon = userdata;
    cycle_doubt_node(daemon->cycle);
    daemon_step_soon(daemon);
}

static void on_lock_doubt(void *userdata)
{
    Daemon *daemon = userdata;
    cycle_doubt_lock(daemon->cycle);
    daemon_step_soon(daemon);
}

void watches_open(Daemon *daemon)
{
    const Settings *settings = daemon->site.settings;
    CLEANUP(free) char *nodes = kube_node_path(NULL);
    CLEANUP(free) char *daemonsets = kube_daemonset_path(settings->ds_namespace, NULL);
    const KubeTrackerRequest node = {
        nodes,         settings->node_id, KUBE_WHOLE, on_node, on_node_watch_state,
        on_node_doubt, effects_on_reply,  daemon};
    const KubeTrackerRequest lock = {daemonsets,          settings->ds_name, KUBE_METADATA,    on_lock,
                                     on_lock_watch_state, on_lock_doubt,     effects_on_reply, daemon};
    daemon->node = kube_tracker_new(daemon->site.kube, &node);
    daemon->lock = kube_tracker_new(daemon->site.kube, &lock);
}

static void follow_pods(Daemon *daemon, bool follow)
{
    if (!follow)
        kube_informer_free(TAKE(daemon->pods));
    if (!follow || daemon->pods)
        return;
    CLEANUP(free) char *path = kube_pods_path(daemon->site.settings->node_id, NULL, NULL);
    daemon->pods =
        kube_informer_new(daemon->site.kube, &(KubeInformerRequest){path, KUBE_METADATA, NULL, on_pod,
                                                                    on_pods_listed, on_pods_break, daemon});
}

void watches_follow(Daemon *daemon, const Step *step)
{
    char calls[128];
    TEXT_FORMAT(calls, KEY_CALL " in (" CALL_ALL ",%s)", call_token(daemon->site.settings->node_id).text);
    kube_tracker_filter(daemon->lock, step->calls_only ? calls : NULL);
    kube_tracker_follow(daemon->lock, step->follow_lock);
    follow_pods(daemon, step->follow_pods);

    if (!step->follow_tickets)
        kube_informer_free(TAKE(daemon->tickets));
    if (!step->follow_tickets || daemon->tickets)
        return;
    /* A Node changes often during its cycle, and the lock says all that matters then. */
    CLEANUP(free) char *path = kube_with(kube_node_path(NULL), "labelSelector", "!" KEY_CYCLE);
    daemon->tickets = kube_informer_new(
        daemon->site.kube, &(KubeInformerRequest){path, KUBE_METADATA, on_tickets_begin, on_ticket,
                                                  on_tickets_listed, on_tickets_break, daemon});
}

void watches_close(Daemon *daemon)
{
    kube_informer_free(daemon->tickets);
    kube_informer_free(daemon->pods);
    kube_tracker_free(daemon->node);
    kube_tracker_free(daemon->lock);
}
