#include "daemon/effects.h"

#include "checks/reboot.h"
#include "cycle/core/limits.h"
#include "cycle/core/standing.h"
#include "daemon/reports.h"
#include "kube/paths.h"

static Outcome outcome_of(const KubeReply *reply)
{
    if (!reply->problem)
        return OUTCOME_DONE;
    /* An API server that is still starting has yet to load its admission policies. */
    if (reply->status == 403 && strstr(reply->problem, "not yet ready to handle request"))
        return OUTCOME_UNKNOWN;
    switch (reply->status) {
    case 409:
        return OUTCOME_CONFLICT;
    case 404:
        return OUTCOME_MISSING;
    case 400:
    case 403:
    case 413:
    case 422:
        return OUTCOME_REFUSED;
    default:
        return OUTCOME_UNKNOWN;
    }
}

void effects_on_reply(const KubeReply *reply, void *userdata)
{
    Daemon *daemon = userdata;
    Trouble *trouble = &daemon->troubles[daemon->effect];
    Outcome outcome = outcome_of(reply);
    daemon->call = NULL;
    daemon->list = NULL;
    daemon->writing = false;

    bool is_an_answer = outcome == OUTCOME_CONFLICT || (outcome == OUTCOME_MISSING && daemon->sought);
    if (!is_an_answer)
        report_trouble(trouble, daemon->attempt, reply->problem);
    /* Only now, so that the first Node that the cycle sees comes from a consistent read. */
    if (daemon->effect == EFFECT_READ_NODE && outcome == OUTCOME_DONE)
        kube_tracker_follow(daemon->node, true);
    Trouble failure;
    TEXT_FORMAT(failure.text, "cannot %s: %s", daemon->attempt, reply->problem ? reply->problem : "");
    cycle_effect_done(daemon->cycle, outcome, failure.text);
    daemon_step_soon(daemon);
}

static bool on_peer([[maybe_unused]] const char *event, const cJSON *object, void *userdata)
{
    Daemon *daemon = userdata;
    CLEAR(node_clear) Node peer = {0};
    Error ignored;
    if (node_decode(object, &peer, &ignored) < 0)
        return false;
    cycle_saw_peer(daemon->cycle, &peer, kube_now(daemon->site.kube));
    return true;
}

static void on_nodes_listed(const KubeReply *reply, void *userdata)
{
    Daemon *daemon = userdata;
    if (kube_list_has_more(reply))
        cycle_saw_many_nodes(daemon->cycle);
    effects_on_reply(reply, daemon);
}

/* `label` is NULL for all, and `at_most` 0 for no limit. */
static void list_nodes_with(Daemon *daemon, const char *label, KubeView view, int at_most)
{
    CLEANUP(free) char *path = kube_with(kube_node_path(NULL), "labelSelector", label);
    TEXT_COPY(daemon->attempt, "list the Nodes");
    daemon->list = kube_list(daemon->site.kube,
                             &(KubeStreamRequest){path, view, on_peer, on_nodes_listed, daemon, at_most});
}

static void list_nodes_of(Daemon *daemon, NodeScope scope)
{
    if (scope == NODES_IN_CYCLE)
        list_nodes_with(daemon, KEY_CYCLE, KUBE_METADATA_LIST, 0);
    else if (scope == NODES_ALL)
        list_nodes_with(daemon, NULL, KUBE_TABLE, 0);
    else
        list_nodes_with(daemon, NULL, KUBE_WHOLE, FEW_NODES);
}

static void on_sought(const KubeReply *reply, void *userdata)
{
    Daemon *daemon = userdata;
    bool is_node = daemon->effect == EFFECT_READ_HOLDER;
    bool readable = reply->status == 404
                        ? kube_is_not_found(reply, is_node ? "nodes" : "daemonsets", daemon->sought)
                        : reply->problem || !is_node || on_peer(NULL, reply->body, daemon);
    effects_on_reply(readable ? reply : &(KubeReply){.problem = "the reply is about something else"}, daemon);
}

/* Reads another's object, which may be gone. Takes `path`. */
static void seek(Daemon *daemon, char *path, const char *name, KubeView view)
{
    daemon->sought = xstrdup(name);
    daemon->call =
        kube_start(daemon->site.kube,
                   &(KubeRequest){.path = path, .view = view, .on_done = on_sought, .userdata = daemon});
    free(path);
}

static void seek_lock(Daemon *daemon, const char *lock)
{
    CLEANUP(free) char *namespace = xstrndup(lock, lock_name_daemonset_length(lock));
    TEXT_FORMAT(daemon->attempt, "read DaemonSet %s, which has the lock of another release", namespace);
    char *name = strchr(namespace, '/');
    *name++ = '\0';
    seek(daemon, kube_daemonset_path(namespace, name), name, KUBE_METADATA);
}

static void on_reboot_requested(ProbeResult *result, void *userdata)
{
    Daemon *daemon = userdata;
    daemon->reboot = NULL;
    cycle_effect_done(daemon->cycle,
                      result->answer == ANSWER_YES  ? OUTCOME_DONE
                      : result->answer == ANSWER_NO ? OUTCOME_REFUSED
                                                    : OUTCOME_UNKNOWN,
                      result->detail);
    daemon_step_soon(daemon);
}

void effects_start(Daemon *daemon, const Effect *effect)
{
    const Settings *settings = daemon->site.settings;
    CLEANUP(free) char *text = NULL;
    daemon->effect = effect->kind;
    daemon->writing = effect_is_write(effect->kind) && effect->kind != EFFECT_REBOOT;
    free(TAKE(daemon->sought));

    switch (effect->kind) {
    case EFFECT_READ_NODE:
        TEXT_FORMAT(daemon->attempt, "read Node %s", settings->node_id);
        kube_tracker_read(daemon->node);
        break;
    case EFFECT_READ_LOCK:
        TEXT_FORMAT(daemon->attempt, "read the lock on DaemonSet %s/%s", settings->ds_namespace,
                    settings->ds_name);
        kube_tracker_read(daemon->lock);
        break;
    case EFFECT_READ_HOLDER:
        TEXT_FORMAT(daemon->attempt, "read Node %s, which holds a slot", effect->subject);
        seek(daemon, kube_node_path(effect->subject), effect->subject, KUBE_WHOLE);
        break;
    case EFFECT_FIND_OTHER_LOCK:
        seek_lock(daemon, effect->subject);
        break;
    case EFFECT_LIST_NODES:
        list_nodes_of(daemon, effect->scope);
        break;
    case EFFECT_LIST_PROBATION:
        list_nodes_with(daemon, KEY_PROBATION, KUBE_WHOLE, 0);
        break;
    case EFFECT_LIST_EVICTIONS:
        list_nodes_with(daemon, effect->subject, KUBE_METADATA_LIST, 0);
        break;
    case EFFECT_WRITE_LOCK:
        TEXT_FORMAT(daemon->attempt, "write the lock on DaemonSet %s/%s", settings->ds_namespace,
                    settings->ds_name);
        text = lock_encode(&effect->lock, settings->lock_annotation,
                           own_slot_spec(cycle_facts(daemon->cycle), settings).limit);
        kube_tracker_patch(daemon->lock, "", KUBE_MERGE_PATCH, text);
        break;
    case EFFECT_WRITE_NODE:
        TEXT_FORMAT(daemon->attempt, "change Node %s", settings->node_id);
        text = node_patch_encode(&effect->patch);
        kube_tracker_patch(daemon->node, "", KUBE_MERGE_PATCH, text);
        break;
    case EFFECT_WRITE_CONDITION:
        TEXT_COPY(daemon->attempt, "set the Node's " CONDITION_TYPE " condition");
        text = status_patch_encode(&effect->status);
        kube_tracker_patch(daemon->node, "/status", KUBE_STRATEGIC_PATCH, text);
        break;
    case EFFECT_REBOOT:
        log_info("asking for the reboot");
        daemon->reboot = probe_start(&daemon->site, probe_reboot, on_reboot_requested, daemon);
        break;
    case EFFECT_COUNT:
        ASSERT(false);
    }
}

/* A reboot request is left to run: cancelling it would kill the command that is shutting us down. */
void effects_close(Daemon *daemon)
{
    free(daemon->sought);
    kube_cancel(daemon->call);
    kube_stream_cancel(daemon->list);
}
