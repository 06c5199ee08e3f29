#include "daemon/watches.h"

#include "daemon/effects.h"
#include "daemon/reports.h"
#include "kube/paths.h"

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

/* Only a reply has the fleet's size, so it counts even when the watch has overtaken it. */
static void on_lock_reply(const KubeReply *reply, void *userdata)
{
    Daemon *daemon = userdata;
    if (!reply->problem)
        cycle_saw_fleet_size(daemon->cycle, lock_decode_fleet_size(reply->body));
    effects_on_reply(reply, daemon);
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
    const KubeTrackerRequest lock = {daemonsets,          settings->ds_name, KUBE_METADATA, on_lock,
                                     on_lock_watch_state, on_lock_doubt,     on_lock_reply, daemon};
    daemon->node = kube_tracker_new(daemon->site.kube, &node);
    daemon->lock = kube_tracker_new(daemon->site.kube, &lock);
}

void watches_close(Daemon *daemon)
{
    kube_tracker_free(daemon->node);
    kube_tracker_free(daemon->lock);
}
